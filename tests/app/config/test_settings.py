import re

import pytest

from support.project import source
from watchline.app.config.settings import Settings, load_configuration, load_settings
from watchline.app.config.tables import with_feature_tables


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n[limits]\nbody-mg = 5", ':3: unknown setting "limits.body-mg"; did you mean "body-mb"?'),
        ("[limts]\nentries = 5", ':1: unknown setting "limts"; did you mean "limits"?'),
        ("entries = 5", ':1: unknown setting "entries"; move it under [limits]'),
        ('[limits]\nrules = "default"', ':2: unknown setting "limits.rules"; move it above the first [table]'),
        ("[limits]\n# note\nentries = 0", ":3: limits.entries: should be greater than 0"),
        ('limits.entries = "many"', ":1: limits.entries: should be a valid integer"),
        ("[limits]\nentries = true", ":2: limits.entries: should be a valid integer"),
        ("\nlimits = 5", ":2: limits: should be a table"),
        ("\n\nrules = default", ":3: not valid TOML"),
        ("rules = “default”", "curly quotes"),
        ("\n[mail]\n[web]\n[mail]", ":4: not valid TOML ([mail] is there twice); move its keys to the one at line 2"),
        ('\nrules = "absent.toml"', ":2: rules: there is no file"),
        ('[redis]\nnamespace = "a:*"', ":2: redis.namespace: use ASCII letters"),
        ('[openrouter]\nurl = "openrouter.example/models"', ":2: openrouter.url: the url"),
    ],
)
def test_a_bad_setting_exits_2_with_its_line_and_fix(inline, text, said):
    inline.watch(source("A", "./a.xml"))
    inline.files.settings.write_text(text, encoding="utf-8")
    [line] = inline.run(expect=2).err.splitlines()
    assert "watchline.toml:" in line
    assert said in line
    assert not inline.files.output.exists()


def test_settings_are_read_as_people_save_and_type_them(inline):
    inline.files.settings.write_bytes('[Limits]\r\nBODY_MB = "7"\r\n'.encode("utf-16"))
    assert load_settings(inline.files).limits.body_mb == 7


@pytest.mark.parametrize("config", ['{\n"openrouter_tier_overrides": ["x"]}', '{\n"a": }'])
def test_bad_pins_are_named(inline, config):
    inline.watch(source("A", "./a.xml"))
    inline.write(".design/config.json", config)
    assert "config.json:2: " in inline.run(expect=2).err


def test_init_makes_a_workspace_with_every_kind_and_overwrites_nothing(inline):
    inline.files.settings.write_text("# mine")
    assert "Kept" in inline.call("init").out
    assert inline.files.settings.read_text() == "# mine"
    config = load_configuration(inline.files)
    assert {source.kind for source in config.sources} == set(config.rules.kinds)


def test_the_starter_settings_show_every_default(inline):
    inline.files.settings.unlink()
    inline.call("init")
    inline.files.settings.write_text(re.sub(r"(?m)^# ([a-z-]+ = )", r"\1", inline.files.settings.read_text()))
    shown = load_settings(inline.files)
    assert shown.model_dump(exclude_unset=True) == with_feature_tables(Settings)().model_dump(
        exclude={"route": True, "watch": True, "view": True, "edition": {"source"}}, exclude_none=True
    )
