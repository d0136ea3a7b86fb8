"""Words that unrelated titles often share. Counting would find them too, but only after thousands of titles."""

from watchline.text.vocabulary import COMMON, FILLER, MARKERS, STOP
from watchline.text.words import stem

_FUNCTION_WORDS = """
    again against ago already amid before behind can't doesn't don't down during even ever every few get gets got
    here's how's i'm it's let's like many may might much must no not now off once only out over own per re said same
    say says still that's there's through under until up upon us we're what's whether whose within without won't yet
    you're
"""
_OF_OTHER_LANGUAGES = """
    der das den dem des ein eine einen einem einer und oder von vom zu zum zur mit für auf im aus bei nach über
    ist sind wird werden nicht sich auch wie als
    le la les un une du de et en au aux pour par sur dans avec est sont pas qui que ce ces se sa ses
    el los las una del al por para su sus es lo il gli di da della delle dei nel nella che si
    um uma em na nas ao não het een voor op naar niet och att av för på är
    się nie od po oraz dla и в во на с со по к о об от до из за для не что как это у при
"""
_GENERAL = """
    able access across action actively actually add advisory allow almost alternative always announce answer api
    appear apply approach arbitrary area ask attack attacker authentication available avoid back bad base basic become
    begin believe benefit better beyond break brief bring buffer bug bulletin buy bypass call cause chance cheap check
    choose claim clear close cloud come complete confirm continue cost create critical cross current cut daily date
    deal deep denial deprecate detail developer different digest disclosure discover dive drop early easy edition
    effect elevation emergency enable end episode escalation event exclusive execution expect explain exploit face
    fail fall far fast file finally find fix flaw follow force full gain general generally give go great grow handle
    happen hard heap help hit hold hour important improve improvement include increase injection inside introduce job
    join keep key kind know late launch lead learn leave less lesson let level library link list little long look lose
    lot love maintenance major man matter mean meet memory million minor minute miss moderate month monthly move
    multiple name need newsletter night note number offer official old overflow package page patch pay photo pick
    place play podcast point possible price privilege put question quick raise reach read ready real really reason
    record remove require result return reveal right rise risk roundup scripting see seek send series server set ship
    show side sign simple site stable start stay step stop take talk tell thought today top traversal try turn
    understand unveil upgrade version view vulnerability vulnerable wait want warn watch week weekly welcome wild win
    woman word wrong xss
"""

FOREIGN = frozenset(_OF_OTHER_LANGUAGES.split())
IGNORED = STOP | FOREIGN | frozenset(_FUNCTION_WORDS.split())
GENERAL = frozenset(map(stem, (*COMMON, *FILLER, *MARKERS, *_GENERAL.split())))
"""The stems of the words that are too general to identify a story."""
