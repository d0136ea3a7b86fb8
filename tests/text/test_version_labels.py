import pytest

from watchline.text.versions import are_releases, version_label

TITLES = {
    "major": [
        "v2.0.0",
        "V2.0",
        "v1.0.0+build5",
        "v3.0.0+beta.build",
        "Firefox 121",
        "v5",
        "jdk-21+35",
        "PostgreSQL 16 Released!",
        "QEMU version 10.0.0 released",
        "6.0.0.Final",
        "v2.0.0 - Beta features are now stable",
        "Out of beta: 1.0",
        "Ｖ２．０",
    ],
    "minor": [
        "Release 1.4",
        "curl-8_5_0",
        "0.5.0",
        "next@14.1.0",
        "beta-tools 1.2",
        "@storybook/preview@8.1.0",
        "v1.2.0: fix the nightly builds",
        "v16.8.0-ee",
        "v1.29.0-b4f3c2a",
        "OpenSSH 9.6p1",
        "Updated Debian 11: 11.6 released",
        "REL_16_2",
        "Ubuntu 24.04 LTS",
        "2024.2.0",
        "yt-dlp 2024.03.10",
        "2024-02-12",
        "v20240214",
        "RELEASE.2024-02-14T21-36-02Z",
    ],
    "patch": [
        "pkg@3.1.2",
        "go1.22.1",
        "Node v20.11.1 (LTS)",
        "2024-02-14, Version 21.6.2 (Current), @someone",
        "14.02.2024: 1.0.3",
        "2024.02.14 Version 3.2.1",
        "log4j 2.17.1",
        "log4j-2.17.1",
        "1.0.post1",
        "0.0.3",
        "OpenSSL_1_1_1a",
        "tmux 3.3a",
        "7.1.0-29",
        "Chrome 121.0.6167.85",
        "2024.2.1",
        "Python 3.12.2 and 3.13.0a4 are now available",
        "Python 3.13.0a4, 3.12.2 and 3.11.8 are now available",
        "Vue 3 support in v2.1.1",
    ],
    "prerelease": [
        "1.2.0rc1",
        "3.13.0a4",
        "2.0.0-beta.3",
        "go1.22rc2",
        "2.0.0rc1 and 1.9.0rc3",
        "5.7-rc4: mainline",
        "PostGIS 3.5.0alpha2",
        "Firefox 122.0b3",
        "1.0.dev4",
        "v3.3.0-M1",
        "2.0-SNAPSHOT",
        "v14.1.1-canary.52",
        "v5.0.0-next.1",
        "1.2.0-aws-beta.1",
        "v3.0.0-0",
        "REL_17_BETA1",
        "PostgreSQL 17 Beta 1 Released!",
        "Python 3.13.0 alpha 4 is now available",
        "iOS 11.2: Beta 5 is now available",
        "Django 5.0 release candidate 1 released",
        "Release candidate for 2.0",
        "v1.4.0 (pre-release)",
        "nightly",
        "nightly-2024-02-14",
        "Nightly Build 20240214",
        "Nvim development (prerelease) build",
    ],
    None: [
        "",
        "Welcome to our blog",
        "log4j",
        "CVE-2024-3094",
        "Roadmap 2024",
        "Chapter 12: Credits",
        "07.02. – die Wochenvorschau",
        "10 things that we learned",
        "Uber Lost $4.5 Billion in 2017",
        "Builds are 12.5% faster",
        "The end of 2.x",
        "[19.08.2018 - 07:08 Uhr] Alarm",
        "Meeting notes, 2024-02-14",
        "Why our nightly tests were slow",
        "1" * 100_000,
    ],
}


@pytest.mark.parametrize("label", TITLES)
def test_a_title_gets_the_label_of_its_version(label):
    assert {title: got for title in TITLES[label] if (got := version_label(title)) != label} == {}


def test_a_feed_is_of_releases_when_most_titles_name_one():
    assert are_releases(["PostGIS 3.5.0", "PostGIS 3.5.0rc1", "Patch releases", ""])
    assert are_releases(["nightly", "v5", "yt-dlp 2024.03.10"])
    assert not are_releases([])
    assert not are_releases(["mat2 0.13.4", "On writing", "A walk"])
    assert not are_releases(["Episode 12", "Episode 13", "2024-02-14"])
    assert not are_releases(["What we learned by moving to Python 3.12"])
