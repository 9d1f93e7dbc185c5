"""Numbers and dates as other scripts write them: 1.2万, 3억 5천만, 2,9 млн, 12 लाख, 百分之三."""

import math
import re
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from evals.judges.lexical.quantities import CURRENCIES, UNITS, Quantity
from research_system.languages.scripts import plain_letters
from research_system.languages.vocabulary import any_of

_SMALL_SCALES = dict(zip("十百千십백천", (10, 100, 1_000) * 2, strict=True))
_SCALES = {
    1e3: "พัน тыс тысяч* الف الاف हजार",
    1e4: "万 萬 만 หมื่น",
    1e5: "แสน लाख",
    1e6: "ล้าน млн миллион* مليون ملايين मिलियन million",
    1e7: "करोड़",
    1e8: "亿 億 억",
    1e9: "млрд миллиард* مليار* अरब billion",
    1e12: "兆 조 трлн триллион*",
}
_UNITS = {
    (
        "%",
        1.0,
    ): "% パーセント 퍼센트 เปอร์เซ็นต์ процент* بالمئة بالمائة في_المئة في_المائة प्रतिशत फीसदी",
    ("usd", 1.0): "美元 美金 ドル 米ドル 달러 ดอลลาร์ доллар* долл دولار* डॉलर",
    ("eur", 1.0): "欧元 歐元 ユーロ 유로 ยูโร евро يورو यूरो",
    ("jpy", 1.0): "日元 日圓 円",
    ("cny", 1.0): "元人民币 人民币 元 块 юан*",
    ("hkd", 1.0): "港元 港币",
    ("krw", 1.0): "원 韩元 ウォン",
    ("thb", 1.0): "บาท",
    ("rub", 1.0): "₽ руб рубл*",
    ("inr", 1.0): "रुपये रुपए रुपया",
    ("riyal", 1.0): "ريال*",
    ("dirham", 1.0): "درهم* دراهم",
    ("s", 1.0): "秒 초 วินาที секунд* ثانية ثوان सेकंड",
    ("s", 60.0): "分钟 分鐘 分間 분 นาที минут* دقيقة دقائق मिनट",
    ("s", 3_600.0): "小时 小時 个小时 時間 시간 ชั่วโมง час часа часов ساعة ساعات घंटे घंटा",
    ("s", 86_400.0): "天 日 个工作日 営業日 일 วัน день дня дней يوم يوما ايام दिन",
    ("s", 604_800.0): "周 週間 주 สัปดาห์ недел* اسبوع اسابيع सप्ताह",
    ("month", 1.0): "个月 個月 か月 ヶ月 개월 เดือน месяц* شهر اشهر महीने",
    ("month", 12.0): "年 년 ปี лет год года году سنة سنوات साल वर्ष",
    ("m", 1.0): "米 メートル 미터 เมตร м метр* متر* मीटर",
    ("m", 1e3): "公里 千米 キロメートル 킬로미터 กิโลเมตร км километр* كيلومتر* किलोमीटर किमी",
    ("m2", 1e6): "平方公里 平方千米",
    ("m2", 1.0): "平方米",
    ("g", 1.0): "克 グラム 그램 กรัม грамм* غرام ग्राम",
    ("g", 1e3): "公斤 千克 キログラム 킬로그램 กิโลกรัม кг килограмм* كيلوغرام किलोग्राम",
    ("g", 1e6): "吨 噸 トン 톤 ตัน тонн* طن टन",
    ("times", 1.0): "倍 배 เท่า",
    ("", 1.0): "名 人 位 个 個 家 台 件 次 座 辆 种 社 명 개 곳 คน แห่ง человек* شخص* लोग",
}
_DIGITS = dict(zip("零一二三四五六七八九〇两兩", "0123456789022", strict=True))
_WRITTEN = re.compile(
    r"\d{1,3}(?:(?:,\d\d)*(?:,\d{3})+|(?: \d{3})+)(?!\d)(?:\.\d+)?|\d+(?:\.\d+|,\d\d?(?!\d))?"
)
_WITH_DECIMAL_COMMA = re.compile(r"(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,]\d+)?")
_SPELLED = re.compile(f"[{''.join(_DIGITS)}]+(?:点[{''.join(_DIGITS)}]+)?")
_OPENS = re.compile(rf"(?<![A-Za-z\d])(?<![A-Za-z]-)\d|[{''.join(_DIGITS)}十]")
_DATE = re.compile(
    r"(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월](?: ?(?P<d>\d\d?) ?[日号일])?"
    r"|(?P<y2>\d{4})[-/](?P<m2>\d\d?)[-/](?P<d2>\d\d?)|(?P<d3>\d\d?)\.(?P<m3>\d\d)\.(?P<y3>\d{4})"
)
_BEFORE = re.compile(r"(百分之|ร้อยละ|[$€£₹¥]) ?$")
_MINUS = re.compile(r"(?:(?<![\dA-Za-z%年])(?<!\d )[-−]|负|零下)$")
_LATIN_UNIT = re.compile(r" ?([A-Za-z]+2?|[$€£])(?![A-Za-z\d])")
_MAX_DIGITS = 30


class Number(NamedTuple):
    start: int
    end: int
    quantity: Quantity


@lru_cache(maxsize=20_000)
def read_numbers(text: str) -> tuple[Number, ...]:
    """Of a text in plain letters."""
    written = _WITH_DECIMAL_COMMA if re.search("[\u0386-\u052f]", text) else _WRITTEN
    numbers, at = [], 0
    while opening := _OPENS.search(text, at):
        number = _date(text, opening.start()) or _amount(text, opening.start(), written)
        numbers += [number] if number else []
        at = number.end if number else opening.end()
    return tuple(numbers)


def is_same(wanted: Quantity, given: Quantity) -> bool:
    """A unit may be left to a label or a column, but a percentage is never a bare number."""
    if wanted.unit == given.unit or wanted.date or given.date:
        return wanted.is_given_by(given)
    units = {wanted.unit, given.unit}
    return "" in units and "%" not in units and math.isclose(wanted.value, given.value)


def _date(text: str, start: int) -> Number | None:
    if not (found := _DATE.match(text, start)):
        return None
    parts = {name[0]: int(digits) for name, digits in found.groupdict().items() if digits}
    date = parts["y"], parts["m"], parts.get("d", 0)
    return Number(start, found.end(), Quantity(parts["y"], date=date))


def _amount(text: str, start: int, written: re.Pattern[str]) -> Number | None:
    value, end = _value(text, start, written)
    digits = text[start:end]
    unit, factor, stop = _unit(text, end)
    before = _BEFORE.search(text, max(start - 8, 0), start)
    if not digits or (
        # 三星 is a name, and 一家 is "a".
        not digits[0].isdigit() and not before and (stop == end or (digits == "一" and not unit))
    ):
        return None
    if before:
        start = before.start()
        # ¥ is yuan or yen.
        unit = unit or ("" if before[1] == "¥" else CURRENCIES.get(before[1], "%"))
    if _MINUS.search(text, max(start - 2, 0), start) and text[start - 1] != " ":
        value = -value
    is_year = len(digits) == 4 and digits.isalnum() and 1_000 <= value < 2_700
    if is_year and (factor == 12 or (stop == end and not unit)):
        return Number(start, stop, Quantity(value, date=(int(value), 0, 0)))
    return Number(start, stop, Quantity(value * factor, unit))


def _value(text: str, at: int, written: re.Pattern[str]) -> tuple[float, int]:
    """Digits and the words for powers of ten, as far as they go."""
    total = section = 0.0
    digit: float | None = None
    largest, end = 0.0, at
    while True:
        found = (written.match(text, at) or _SPELLED.match(text, at)) if digit is None else None
        if found:
            if len(found[0]) > _MAX_DIGITS:
                break
            digit, at = _digits(found[0], written), found.end()
        elif _unit(text, at)[2] > at + 1 and text[at] == "千":
            break  # 千米 is a kilometre.
        elif text[at : at + 1] in _SMALL_SCALES:
            section += (digit or 1) * _SMALL_SCALES[text[at]]
            digit, at = None, at + 1
        elif scale := _scale(text, at):
            section += digit or 0
            total = (
                (total + section) * scale[0] if scale[0] > largest else total + section * scale[0]
            )
            section, digit, largest, at = 0.0, None, max(largest, scale[0]), scale[1]
        else:
            break
        end = at
        # "3억 5천만" goes on after a space, and "100만 2024년" does not.
        later = written.match(text, at + 1) if digit is None and text[at : at + 1] == " " else None
        if later and (
            text[later.end() : later.end() + 1] in _SMALL_SCALES or _scale(text, later.end())
        ):
            at += 1
    return total + section + (digit or 0), end


def _digits(digits: str, written: re.Pattern[str]) -> float:
    digits = digits.translate(str.maketrans(_DIGITS | {"点": ".", " ": ""}))
    is_decimal = written is _WITH_DECIMAL_COMMA or re.fullmatch(r"\d+,\d\d?", digits)
    return float(digits.replace(",", "." if is_decimal else ""))


def _scale(text: str, at: int) -> tuple[float, int] | None:
    at += text[at : at + 1] == " "
    found = ((scale, _after_number(words).match(text, at)) for scale, words in _SCALES.items())
    return next(((scale, word.end()) for scale, word in found if word), None)


def _unit(text: str, at: int) -> tuple[str, float, int]:
    if (latin := _LATIN_UNIT.match(text, at)) and latin[1].lower() in UNITS:
        return *UNITS[latin[1].lower()], latin.end()
    start = at + len(re.findall(r"^\.? ?[多余]?", text[at : at + 3])[0])
    found = ((unit, _after_number(words).match(text, start)) for unit, words in _UNITS.items())
    ends = [(word.end(), unit) for unit, word in found if word]
    return (*max(ends)[1], max(ends)[0]) if ends else ("", 1.0, at)


@cache
def _after_number(words: str) -> regex.Pattern[str]:
    """A Korean unit has its particle joined to it, so `any_of` would not find it."""
    korean = [word for word in plain_letters(words).split() if "가" <= word[0] <= "힣"]
    either = "|".join([*sorted(korean, key=len, reverse=True), any_of(words).pattern])
    return regex.compile(either, regex.V1 | regex.I)
