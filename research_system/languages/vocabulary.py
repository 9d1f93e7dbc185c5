"""Word lists, in the order Chinese, Japanese, Korean, Thai, Russian, Arabic, Hindi.

An entry that ends in * stands for every word that begins with it, and _ for a space.
"""

from functools import cache

import regex

from research_system.languages.scripts import HANGUL, JOINED, is_joined, plain_letters

ASKING = """
请问 請問 请 請 告诉我 我想知道 想知道 比较一下 比较 比較 对比一下 对比 對比 介绍一下 介绍 列出
分别 分別 各自 多少
什么时候 什么 什麼 哪一年 哪年 哪一个 哪一家 哪个 哪家 哪些 哪里 哪裡 哪儿 哪 何时 何時 谁 誰
如何 怎样 怎么样 几 吗 嗎 呢
それぞれ いくら いつ どこ だれ どの 何年 何人 何 教えて ください
각각 각 얼마* 언제* 어디* 누구* 누가 무엇* 몇 어느 비교* 알려* 주세요
เปรียบเทียบ เท่าไร เท่าไหร่ เท่าใด อะไร ที่ไหน ที่ใด เมื่อไร เมื่อไหร่ เมื่อใด ปีใด ปีไหน ใคร กี่คน กี่ อย่างไร แต่ละ
сравни* назови* укажи* расскажи* пожалуйста кажд* как каков* какой какая какое какие каком какую
قارن اذكر بين اي
तुलना करें कीजिए बताइए बताएं प्रत्येक किस किसने
"""
GRAMMAR = """
的 了 是 在 于 於 为 為 和 与 與 及 以及 或 有 也 都 均 则 則 而 但 但是 并且 并 且 其 该 該 这
這 那 它 他 她 们 們 由 被 把 对 對
从 從 向 已 已经 个 個 之 所 将
です ます でした ました され して する いる ある あり この その これ それ
그 이 및 입니다 있* 했* 됩니다 되었* 합니다 하고 하며 중
ของ คือ เป็น อยู่ที่ อยู่ ที่ ใน และ กับ เมื่อ มี ได้ ซึ่ง โดย จาก ให้ ขึ้น ส่วน แต่ ว่า นี้ การ
"""
LIGHT = """
公司 企业 企業 集团 集團 目前 现在 現在 现有 当前 如今 拥有 擁有 位于 位於 设在 设于 坐落 达到
達到 达 约 約 大约 共有 共计 共
总共 总计 总数 總數 人数 人數 数量 年份 时间 地点 所在地 方面 此外 另外 同时 其中 根据 显示 担任
现任 正式 一家 每笔 每筆 城市
会社 同社 株式会社 現在 合計 数
회사* 기업* 현재 약 총 수는 수가 위치* 연도* 도시*
บริษัท จำกัด ปัจจุบัน ประมาณ ทั้งหมด จำนวน ตั้งอยู่ คิด เก็บ ปี พ.ศ. ค.ศ. เมือง
компани* фирм* сейчас сегодня около примерно всего составля* состави* равн* явля* наход* располож*
имеет насчитыва* работа* взима* берет год году года годах г город* числ* количеств* размер*
شركة شركات حاليا حوالي نحو تبلغ يبلغ بلغت بلغ تقع يقع يعمل تضم لدى لديها فيها بها عدد عام سنة
مدينة الرئيسي تفرض قدره*
कंपनी वर्तमान लगभग कुल स्थित संख्या वर्ष साल शहर लेती लेता करते करती करता काम पास
"""
"""Words that a paraphrase may add or leave out."""

SYNONYMS = {
    "founder": """创始人 創始人 创办人 創辦人 创立者 創業者 創設者 창업자 설립자 창립자 ผู้ก่อตั้ง
        основател* مؤسس مؤسسها संस्थापक""",
    "founded": """成立 创立 創立 创办 創辦 创建 創建 建立 始建 设立 設立 創業 創設 설립 창립
        창업 ก่อตั้ง
        จัดตั้ง основан* основал* создан* учрежд* تاسست تاسس تاسيس انشئت اسس स्थापना स्थापित""",
    "seat": """总部 總部 本社 本部 本店 본사 본부 สำนักงานใหญ่ штаб* квартир* مقر مقرها मुख्यालय""",
    "staff": """员工 員工 雇员 僱員 职工 职员 従業員 社員 직원 임직원 종업원 พนักงาน сотрудник*
        работник*
        персонал* موظف* कर्मचार*""",
    "fee": """手续费率 手续费 手續費 费率 費率 费用 費用 收费 收費 收取 佣金 手数料 料金 수수료 요금
        ค่าธรรมเนียม ค่าบริการ комисси* тариф* رسوم* رسم عمولة शुल्क फीस""",
    "price": """价格 價格 售价 售價 定价 定價 价钱 価格 値段 가격 ราคา цена цены цену стоимост*
        стоит سعر ثمن
        कीमत मूल्य दाम""",
    "revenue": """营业收入 营业额 营收 營收 收入 销售额 売上高 売上 収益 매출액 매출 รายได้
        выручк* доход*
        ايرادات राजस्व आय""",
    "chief": """首席执行官 首席執行官 执行长 執行長 ceo 最高経営責任者 社長 대표이사 최고경영자 ซีอีโอ
        гендиректор* التنفيذي सीईओ""",
    "population": "人口 居民 인구 ประชากร населени* жител* سكان نسمة जनसंख्या आबादी",
    "area": "面积 面積 占地 면적 พื้นที่ площад* مساحة क्षेत्रफल",
    "capital": "首都 수도는 เมืองหลวง столиц* عاصمة राजधानी",
    "released": "发布 發布 推出 上线 発売 公開 출시 เปิดตัว выпущен* выпуст* اطلق* लॉन्च",
    "rise": """增长 增長 增加 上涨 上漲 上升 提高 増加 上昇 증가 상승 เพิ่ม вырос* увелич* рост
        ارتفع* زاد*
        बढ* वृद्धि""",
    "fall": """下降 减少 減少 下跌 降低 下滑 低下 下落 감소 하락 ลดลง сниз* сократ* упал* انخفض*
        تراجع* घट घटी
        घटा घटकर गिरावट""",
}
"""By meaning, the everyday words for what is most often asked of a firm or a place."""

ASKS_NUMBER = (
    """多少 几 幾 いくら 何人 何円 얼마* 몇 เท่าไร เท่าไหร่ เท่าใด กี่ сколько كم कितना कितनी कितने"""
)
ASKS_DATE = """哪一年 哪年 何时 何時 什么时候 年份 いつ 何年 언제* 연도* เมื่อไร เมื่อไหร่ เมื่อใด ปีใด ปีไหน
    когда году متى कब"""
COUNTED = ("staff", "fee", "price", "revenue", "population", "area")
DATED = ("founded", "released")

SEPARATORS = "、 , 以及 和 与 與 及 跟 と 및 และ กับ и или vs और व तथा एवं"
PREPOSITIONS = "在 于 於 从 從 向 对 對 由 被 ใน เมื่อ โดย จาก ที่ в во на из с по في من الى على"
OWNERS = "ของ บริษัท شركة شركات بنك جامعة"
"""In Thai and Arabic, what stands before a name."""
POSSESSIVES = "的 の は が का की के ने"
ORGANISATIONS = """公司 集团 集團 科技 银行 銀行 大学 大學 支付 电子 汽车 医院 酒店 工業 電機
    商事 전자 은행 그룹"""


@cache
def any_of(words: str) -> regex.Pattern[str]:
    """A pattern for the entries of a list, in the text that `plain_letters` gives."""
    anywhere, whole = [], []
    for word in sorted(map(plain_letters, words.split()), key=len, reverse=True):
        pattern = regex.escape(word.removesuffix("*")).replace("_", " ")
        pattern += r"[\p{L}\p{M}]*" if word.endswith("*") else ""
        # A Korean syllable alone is part of too many words.
        is_short_korean = bool(regex.fullmatch(rf"[{HANGUL}]\*?|수[는가]", word))
        if is_short_korean:
            anywhere.append(rf"(?<![{HANGUL}]){pattern}(?![{HANGUL}])")
        elif is_joined(word) or not word[0].isalpha():
            anywhere.append(pattern)
        else:
            whole.append(pattern)
    letter = rf"[[\p{{L}}\p{{M}}]--[{JOINED}]]"
    # Arabic joins "and", its prepositions and its article to a word.
    spaced = [rf"(?<!{letter})(?:و?(?:[بل]?ال|لل|[بل])?)(?:{'|'.join(whole)})(?!{letter})"]
    return regex.compile("|".join(anywhere + (spaced if whole else [])), regex.V1 | regex.I)
