"""General English that the rules rely on. Nothing here may come from a suite."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
COPULAS = _words("is are was were be been being remains")
AUXILIARIES = COPULAS | _words("has have had does do did will would can could may might should")
PREPOSITIONS = _words(
    """of in on at by for from to with as into onto per via about across through during within
    between among around near since until upon over under after before against towards toward"""
)
PRONOUNS = _words("it its they their them he his him she her we our us this these")
NEGATORS = _words("not no never neither nor none without cannot nothing nobody")
DENIALS = _words("false untrue incorrect wrong myth denied denies lacks lack fails failed unable")
CLAUSE_BREAKS = _words("; while whereas but although though however versus vs")
COMPARERS = _words("unlike like than versus vs compared against behind ahead besides except")
HEDGES = _words(
    """might maybe perhaps possibly probably presumably guess guesses guessing allegedly rumored
    rumoured supposedly if whether suppose assuming"""
)
INTENTIONS = _words(
    "plans planned hopes hoped aims aimed intends intended wants wanted seeks sought"
)
FORMER = _words("previously formerly originally earlier")
MOVES = _words("go goes going gone went edged ticked shot crept trended")
# A number right after one of these is a change, not a level.
STEPS = _words("laid hire hired hires hiring add adds added lose loses lost fired shed sheds")
RANKS = _words(
    """first second third last best worst largest biggest smallest highest lowest oldest youngest
    newest longest shortest tallest fastest slowest cheapest earliest greatest richest doubled
    tripled halved twice"""
)
RELATIONS = _words("rival competitor parent subsidiary partner supplier")
STOP_WORDS = (
    ARTICLES
    | AUXILIARIES
    | PREPOSITIONS
    | PRONOUNS
    | NEGATORS
    | CLAUSE_BREAKS
    | _words(
        """and or so yet if then than that those there here which who whom whose what when where why
        how i me my you your 's also too very just only both each every either any some such other
        another own same itself themselves one ones am having doing shall must out up off all
        because therefore thus hence still already now currently today respectively unlike like
        including etc approximately roughly nearly almost exactly many much several various
        meanwhile additionally furthermore moreover according"""
    )
)

# Words that say nothing about which attribute a value belongs to.
LIGHT_WORDS = _words(
    """take come go get make give put set stand sit run keep hold use see say state list report show
    note find offer provide include apply reach bring remain amount number figure value total
    count level current present standard typical usual normal flat company firm business
    organisation organization vendor provider product service platform expect
    know call name mean work detail answer source page information data key main overall official
    actual simply back time long took came went got made gave stood ran kept held said found known
    need require ask allow let thing fact summary overview result"""
)

# Each line is one meaning. A value next to one of these is clearly about that meaning.
ATTRIBUTES = (
    "price fee cost charge rate pay paid bill priced tariff commission levy",
    "founded founding founder establish cofounder incorporated inception formed create creator",
    "employee employ staff headcount workforce worker personnel staffer",
    "headquarters headquartered hq based located location situated",
    "ceo boss",
    "cfo",
    "cto",
    "coo",
    "acquire acquisition buy bought purchase takeover",
    "owner owned ownership",
    "maker manufacturer producer",
    "revenue sales turnover",
    "profit earnings",
    "funding raised",
    "valuation valued worth",
    "population inhabitant resident populous",
    "born birth birthplace",
    "die died death dead",
    "marry married spouse wife husband",
    "author write wrote written writer",
    "director directed",
    "release publish publisher publication",
    "close closure shut dissolve",
    "uptime availability",
    "latency delay",
    "refund reimburse",
    "discount rebate",
    "license licence licensed",
    "weight weigh",
    "height tall",
    "capital",
    "area",
    "tax",
    "debt",
    "salary wage",
    "warranty",
)
SYNONYMS = (
    "begin began begun start launch open opened debut introduce",
    "monthly month mo",
    "annual annually yearly year yr annum",
    "daily day",
    "weekly week",
    "hourly hour",
    "increase rise rose risen grow grew grown growth climb gain jump surge soar boost hike",
    "decrease fall fell fallen drop decline shrink shrank reduce reduction plunge dip cut slash",
    "maximum max limit cap ceiling",
    "minimum min",
    "large big",
    "largest biggest",
    "larger bigger",
    "win won winner",
    "lose lost loss",
    "lead led leader",
    "sell sold",
    "build built",
    "doctor physician",
    "film movie",
    "child children",
    "woman women",
    "man men",
    "people person",
    "payment transaction",
    "center centre",
    "first 1st",
    "second 2nd",
    "third 3rd",
    "fourth 4th",
    "fifth 5th",
    "usa america american",
)
# Near enough to stand for each other beside a value, but not everywhere.
RELATED = ("founded begin", "release begin", "employee people", "employee team", "ceo lead",
           "ceo chief", "ceo head", "headquarters office", "acquire owner")  # fmt: skip
# Words that many attributes share, so that the word beside them tells them apart.
GENERIC = _words("price maximum minimum size period date length")

# Within a line, any two sides exclude each other.
CONTRASTS = (
    "increase raise/decrease lower/flat unchanged",
    "add/remove",
    "more higher greater larger above/less fewer lower smaller below",
    "most highest largest maximum/least lowest smallest minimum",
    "before earlier/after later",
    "faster/slower",
    "fastest/slowest",
    "cheaper cheap cheapest/expensive dearer costlier",
    "better best improve/worse worst worsen",
    "longer longest/shorter shortest",
    "older oldest/younger youngest newer newest",
    "win/lose",
    "profit/lose",
    "acquire/sell",
    "import/export",
    "born/die",
    "begin/close end",
    "accept approve allow permit/reject ban prohibit forbid refuse",
    "include/exclude",
    "enable/disable",
    "succeed success pass/fail failure",
    "positive/negative",
    "strong strengthen/weak weaken",
    "mandatory compulsory required/optional",
    "public/private",
    "safe/unsafe dangerous",
    "legal/illegal",
    "possible/impossible",
    "available/unavailable",
    "effective/ineffective",
    "domestic/international foreign",
    "inbound incoming input/outbound outgoing output",
    "upload/download",
    "read/write",
    "gross/net",
    "male man/female woman",
    "north northern/south southern/east eastern/west western",
    "hourly/daily/weekly/monthly/quarterly/annual",
    "first/second/third/fourth/fifth/last",
)

# Verbs with a particle whose noun is one word: "set up" and "setup".
COMPOUNDS = _words(
    "setup signup backup startup payout rollout checkout timeout buyout shutdown failover handover"
)

LEGAL_SUFFIXES = _words("inc ltd llc plc corp corporation co gmbh ag sa limited")
NAME_PREFIXES = _words("new north south east west upper lower old great")
# These may follow a name in a title without making it another name.
TITLE_WORDS = _words(
    """overview review profile summary documentation docs faq guide news blog home homepage details
    features plans terms history background facts specifications specs notes support help api
    comparison analysis performance team leadership about update changelog president chief"""
)
# Nouns that often open a sentence or stand as a label, where a capital says nothing.
COMMON_WORDS = TITLE_WORDS | _words(
    """access account age analyst attribute average balance benchmark budget capacity card cash
    category city conclusion contact contract country coverage credit demand design dispute
    economy energy entry evidence example executive expert feature field finding focus group history
    income index industry insight interest introduction issue item language life market member
    memory merchant method metric model money network note office option order outlook owner
    ownership plan point policy power process program project property quality range region research
    response return risk role scale score security seller setup share software speed status
    storage study supply system technology term test throughput tier topic trade traffic trial type
    usage customer user client version volume water web world yes"""
)
