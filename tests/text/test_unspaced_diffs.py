import pytest

from watchline.events.word_diff import word_diff


@pytest.mark.parametrize(
    ("before", "after", "diff"),
    [
        ("今日は東京で会議があります。", "今日は大阪で会議があります。", "今日は[-東京-]{+大阪+}で会議があります。"),
        ("价格是100元，明天开始。", "价格是120元，明天开始。", "价格是[-100-]{+120+}元，明天开始。"),
        ("ฉันชอบกินข้าวมาก", "ฉันชอบกินขนมมาก", "ฉันชอบกิน[-ข้าว-]{+ขนม+}มาก"),
        ("ไม่ดี", "ไม้ดี", "ไ[-ม่-]{+ม้+}ดี"),
        ("新しい iPhone 15を発表", "新しい iPhone 16を発表", "新しい iPhone [-15-]{+16+}を発表"),
        ("東京 大阪", "東京 京都 大阪", "東京 {+京都+} 大阪"),
        ("東京で会議", "東京で大きな会議", "東京で{+大きな+}会議"),
        ("東京 大阪", "東京大阪", "東京[- 大-]{+大+}阪"),
        ("10月1日に開始", "11月2日に開始", "[-10-]{+11+}月[-1-]{+2+}日に開始"),
        ("明日は東京の天気です", "明日は大阪の交通です", "明日は[-東京の天気-]{+大阪の交通+}です"),
        ("あ" * 99 + "赤" + "い" * 99, "あ" * 99 + "青" + "い" * 99, f"… {'あ' * 18}[-赤-]{{+青+}}{'い' * 18} …"),
        ("오늘은 서울에서 회의", "오늘은 부산에서 회의", "오늘은 [-서울에서-]{+부산에서+} 회의"),
        ("It should be\n44 px, or so.", "It must be 44 px,", "It [-should-]{+must+} be 44 px, [-or so.-]"),
        ("Old news today", "news today", "[-Old-] news today"),
    ],
)
def test_only_what_changed_is_marked_and_the_spacing_is_kept(before, after, diff):
    assert word_diff(before, after) == diff


def test_a_review_quotes_the_new_words_with_their_own_spacing():
    assert word_diff("今日は東京で会議", "今日は大阪で会議").new_words == "今日は大阪で会議"
    assert word_diff("Old news is bad", "news is good").new_words == "news is good"
