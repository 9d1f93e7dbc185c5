"""Whether two clauses commit to the same thing: neither denies, guesses or bounds it alone."""

from research_system.languages.vocabulary import any_of

_NEGATING = """不 没 沒 未 无 無 并非 並非 否认 ない ません なかった 않 없 아니 아닙 아닌 못
    못하 못한 안 ไม่
    не нет без لا لم لن ليس ليست नहीं न"""
_NOT_NEGATING = """不同 不仅 不僅 不但 不过 不過 不少 不断 不锈 不动产 未来 未來 未满 未満 无锡
    无线 無線 无人机 无论
    無料 無休 не_только"""
_MORE = """超过 超過 多于 高于 大于 以上 至少 不少于 不低于 逾 を超え 이상 초과 มากกว่า อย่างน้อย
    более больше
    свыше не_менее اكثر_من से_अधिक से_ज्यादा"""
_LESS = """不到 不足 少于 低于 小于 以下 不超过 最多 未満 이하 미만 น้อยกว่า ไม่เกิน менее меньше
    не_более اقل_من
    से_कम"""
_GUESSING = """可能 或许 也许 据传 传闻 预计 计划 打算 かもしれ 予定 噂 예정 아마 อาจ возможно
    вероятно планиру* ربما
    يحتمل शायद संभवतः"""
_FORMER = """曾经 曾为 曾是 此前 原为 原来 原先 以前 过去 かつて 이전에 과거 เดิม เคย ранее
    раньше прежде سابقا
    पूर्व"""
_CHOICES = "或 または 또는 หรือ или او या"
_PERIODS = (
    "每天 每日 日額 하루 매일 ต่อวัน в_день يوميا प्रतिदिन",
    "每月 月费 /月 月額 毎月 매월 월 ต่อเดือน в_месяц شهريا प्रति_माह मासिक",
    "每年 年费 /年 年額 毎年 매년 연간 ต่อปี в_год سنويا प्रति_वर्ष वार्षिक",
)


def difference(ours: str, theirs: str, *, has_number: bool) -> str:
    """Why `theirs` does not commit to what `ours` says. Empty where it does."""
    if _is_negated(ours) != _is_negated(theirs):
        return "it is negated on one side only"
    for words, fault in ((_GUESSING, "only a guess or a plan"), (_FORMER, "what used to be so")):
        if _has(words, theirs) and not _has(words, ours):
            return f"it is given as {fault}"
    if not has_number:
        return ""
    if _has(_CHOICES, theirs) and not _has(_CHOICES, ours):
        return "the number is one of several"
    if _bound(ours) != _bound(theirs):
        return "the number is a bound on one side only"
    periods = [{words for words in _PERIODS if _has(words, text)} for text in (ours, theirs)]
    return "it is for another period" if all(periods) and not periods[0] & periods[1] else ""


def _has(words: str, text: str) -> bool:
    return bool(any_of(words).search(text))


def _bound(text: str) -> str:
    found = any_of(f"{_MORE} {_LESS}").search(text)
    return "" if not found else ">" if any_of(_MORE).fullmatch(found[0]) else "<"


def _is_negated(text: str) -> bool:
    text = any_of(f"{_NOT_NEGATING} {_MORE} {_LESS}").sub(" ", text)
    return _has(_NEGATING, text) or any(syllable in text for syllable in "않없")
