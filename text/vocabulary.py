"""English words that say little about a subject."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Stop words are left out of an interest, unless it has no other words.
STOP = _words("""
    a about after all also am an and any anything are around as at be because been being between both but by can
    could did do does each especially etc everything for from had has have he her here him his how i if in
    interested into is it its just me more most my of on onto or other our regarding related she should so some
    something such than that the their them then there these they this those to too us very via vs was we were what
    when where which while who whom why will with would you your
""")

# These name a kind of writing and no subject: "rust news" asks for Rust.
FILLER = _words("""
    advice announcement article best blog good guide idea introduction latest new news post recent story stuff
    thing tip topic trick tutorial update use using way
""")

# These have a sense in nearly any subject, so one of them alone is no match for a longer interest.
COMMON = _words("""
    analysis app application art big book build business care case change city code community company computer
    control culture data day design development digital energy engine engineering event experience feature free
    future game global health help high history home human industry information issue language large law learning
    life live local low machine make management market media method model modern national natural network online
    open people performance personal plan platform policy power practice problem process product program project
    public quality real release remote report research review run science security self service small social
    software source space state study support system team tech technology test theory time tool training user
    video web work world write year
""")

# Endings that a product's name often has: "mongo" asks for MongoDB too. Not "script", nor "ql" as in GraphQL.
NAME_ENDINGS = _words("css db js lang mq sql")

# Other spellings of one name, which count as the same word.
SPELLINGS = {
    "postgresql": "postgres",
    "pgsql": "postgres",
    "mongodb": "mongo",
    "k8s": "kubernetes",
    "a11y": "accessibility",
    "i18n": "internationalization",
    "l10n": "localization",
    "wasm": "webassembly",
}

# Titles that differ in one of these are different issues of a series, or say opposite things.
MARKERS = _words("""
    zero one two three four five six seven eight nine ten eleven twelve first second third fourth fifth sixth
    seventh eighth ninth tenth last next final part continued revisited ii iii iv vi vii viii ix xi xii
    alpha beta rc preview
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday
    no not never without cannot don't doesn't didn't isn't aren't wasn't won't can't shouldn't
""")

# Letters that Unicode does not split into a plain letter and an accent. The search index stores words in this form.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
