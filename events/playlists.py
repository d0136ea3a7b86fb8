"""A YouTube playlist's feed, which shows the playlist's start and not its latest videos."""

SHOWN = 15
FULL = f"a playlist's feed shows only its first {SHOWN} videos"


def is_full_playlist(url: str, entries: int) -> bool:
    return "/feeds/videos.xml" in url and "playlist_id=" in url and entries >= SHOWN
