"""How pages spell clocks, dates, counters and tokens, and the words that label them as such.

Shapes made of digits hold in any language. Words cover the commonest languages of the web; in the rest,
a doubtful edit counts as a change.
"""

import re


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE)


_MONTH = r"""(?: jan | ene | gen | f[eé][bv] | m[aä]r | a[pbv]r | ma[yig] | mei | ju[nil] | giu | lug
    | a[ug][go] | aoû | se[pt] | o[ckut]t | nov | d[eéi][czs] | янв | фев | мар | апр | ма[йя] | июн | июл
    | авг | сен | окт | ноя | дек
    ) [^\W\d]{0,7}+ \.?"""
_WEEKDAY = r"""(?: (?:mon|tues|wednes|thurs|fri|satur|sun)day | mon | tues? | wed | thu(?:rs)? | fri | sat
    | sun | (?:mon|diens|donners|frei|sams|sonn)tag | mittwoch | (?:lun|mar|mercre|jeu|vendre|same)di
    | dimanche | lunes | martes | miércoles | jueves | viernes | sábado | domingo ) \b \.?"""
_DAY = r"\d{1,2} (?:st|nd|rd|th|er|\.)?"
_DATE = rf"""(?: \d{{4}} [-/.] \d\d? [-/.] \d\d? | \d\d? [-/.] \d\d? [-/.] \d{{4}} | \d\d? / \d\d? / \d\d
    | (?:\d{{4}}\ ?[年년]\ ?)? \d\d?\ ?[月월]\ ?\d\d?\ ?[日일]
    | {_DAY} [ -] (?:de\ |of\ )? {_MONTH} (?: ,?[ -] (?:de\ )? \d{{4}} )?
    | {_MONTH} \ {_DAY} (?!\d) (?: ,?\ \d{{4}} )? )"""
_TIME = r"""(?: \d\d? : \d\d (?: :\d\d (?:[.,]\d{1,9})? )? | \d\d?[時时]\d\d?分(?:\d\d?秒)? )
    (?: \ ?[ap]\.?m\b\.? )?
    (?: \ ?(?: z | utc | gmt | uhr | (?-i:[A-Z]{1,3}T) )\b )? (?: \ ?\+\d\d:?\d\d | \ ?-\d\d:?00 )?"""
_NUMBER = r"\d{1,12}+ (?: [.,' ]\d{3}(?!\d) ){0,4}+ (?: [.,]\d\d? )? (?: \ ?[km]\b | [万千] )? \+?"
_START = r"(?<![a-z\d])"

MOMENT = _compile(
    rf"""(?<!\d) (?: \b(?P<weekday>{_WEEKDAY}) ,?\ )?
    (?: (?: \b | (?=\d) ) (?P<date>{_DATE}) (?: (?: T | [ ,@|·–-]{{0,3}} (?:(?:at|um|à|a\ las|às|в)\ )? )
    {_TIME} (?:\ \d{{4}})? )?
      | {_TIME} (?: [ ,]{{1,2}} (?:on\ )? (?:{_WEEKDAY},?\ )? {_DATE} )? ) (?!\d)"""
)
SECONDS = re.compile(r"(?<!\d)\d\d:\d\d:\d\d|\d:\d\d:\d\d ?[AaPp]\.?[Mm]|\d分\d\d?秒")

_SHORT_UNIT = r"""(?: s | secs? | seconds? | m | mins? | minutes? | h | hrs? | hours? | moments? | sekunden?
    | minuten | minut[oi]s? | stunden? | std | secondes? | heures? | segundos? | horas? | or[ae] | second[oi]
    | uur | секунд\w? | минут\w? | час\w{0,2} | godzin\w? | menit | jam | dakika | saat )"""
_LONG_UNIT = r"""(?: d | days? | w | weeks? | mo | months? | y | years? | tag(?:en)? | wochen? | monat(?:en)?
    | jahr(?:en)? | jours? | semaines? | mois | ans? | d[ií]as? | semanas? | mes(?:es|[ei])? | a[ñn]os?
    | giorn[oi] | dagen | дн\w\w? | день | недел\w | dni | hari | gün )"""
_SOME = r"(?: \d{1,3} | an? | one | a\ few | eine[mr] | une? | una | uma? )"


def _ago(unit: str, eastern_unit: str) -> str:
    span = rf"""(?: (?:about|less\ than|over)\ )? {_SOME}\ ?{unit} (?-i:(?![a-z])) \.?
        (?: ,?\ \d\d?\ ?{_SHORT_UNIT}\b )?"""
    return rf"""(?: {_START}{span} \ (?:yang\ )?(?:ago|fa|geleden|назад|temu|atrás|lalu|önce)\b
        | \b(?: vor | il\ y\ a | hace | há )\ {span}
        | (?<!\d) \d{{1,3}}\ ?{eastern_unit}\ ?[前전] )"""


_JUST_NOW = r"\b(?: just\ now | (?:moments|seconds)\ ago | gerade\ eben | à\ l'instant )\b | 刚刚 | たった今"
_VIEWS = r"""(?: (?:page\ ?)?views? | likes? | upvotes? | aufrufe | vues | vistas | visualiza\w+
    | visualizzazioni | просмотр\w* | wyświetle\w+ | weergaven | görüntülenme )"""
_AUDIENCE = r"""(?: comments? | replies | reply | shares? | reads? | readers? | visits? | visitors? | hits?
    | followers? | subscribers? | reviews? | ratings? | downloads? | reactions? | retweets? | plays | watchers
    | claps | kommentare? | besucher | bewertungen | commentaires? | visites | avis | comentarios?
    | comentários? | visitas | commenti | комментари\w+ | отзыв\w* | komentarz\w* | reacties )"""
_EASTERN_COUNT = r"""(?: 阅读 | 閱讀 | 浏览 | 瀏覽 | 评论 | 評論 | 点击
    | 閲覧 | 再生 | 視聴 | 表示 | コメント | いいね | 조회 | 댓글 )"""
_PEOPLE = r"(?: people | persons? | users? | visitors? | guests? | members? | others | readers? | shoppers? )"
_PRESENCE = rf"""(?: (?:other\ )? {_PEOPLE} \ (?:(?:are|is|have)\ )? (?:currently\ )? )?
    (?: online | viewing | watching | viewed | looking\ at
      | reading\ (?:this|now) | (?:likes?|found)\ this )"""
_RENDER_TIME = r"""\b(?: (?:generated|rendered|served|loaded|processed)\ in | (?:render|load)\ time:? )
    \ [\d.,]{1,12} \ ?(?: ms | milliseconds | s | secs? | seconds )\b (?: \W{1,3}(?:with\ )?\d+\ queries )?"""
_NAMED_TOKEN = r"""\b(?: (?:csrf|xsrf|session|request|trace|ray|correlation|cache) (?:[ _-]?(?:id|token|key))?
    | token | nonce | served\ by ) \ ?[:=\#]?\ ? (?=[\w+/-]{0,64}\d) [a-z\d][\w+/=-]{5,200}+"""


def _count(noun: str) -> str:
    return rf"""(?: (?<![\d$€£.,]) {_NUMBER} \ ?(?:(?:total|unique|new|customer)\ )? {noun}\b
        | \b(?:total\ )?{noun} (?:\ (?:count|today|so\ far))?
          (?: \ ?:\ ? | \ ?\( | \ (?=[\d,.]{{1,15}}$) ) {_NUMBER} \)? )"""


# These move on by themselves, whatever else a byline or footer says.
AGEING = _compile(
    rf"""{_ago(_SHORT_UNIT, "(?:秒|分钟|分鐘|分|小时|小時|時間|초|분|시간)")} | {_JUST_NOW}
    | {_ago(_LONG_UNIT, "(?:日|天|週間|周|[かヶ个]月|年|일)")}
    | (?: ^ | (?<=posted\ ) | (?<=updated\ ) | (?<=published\ ) ) (?: yesterday | today ) (?=$|\ at\b|,)
    | (?: © | copyright ) \ ?(?:\d{{4}}\ ?[-–]\ ?)? \d{{4}} | {_RENDER_TIME}"""
)
# A count of the audience, or a token of the request, with its label.
LABELLED = _compile(
    rf"""(?P<token>{_NAMED_TOKEN}) | {_count(_VIEWS)} | {_count(_AUDIENCE)}
    | \b(?: viewed | read | seen | visited | shared | downloaded | accessed )\ {_NUMBER}\ times?\b
    | \b(?: viewed | read | liked | seen )\ by\ {_NUMBER}
    | (?<!\d) {_NUMBER}\ (?: {_PRESENCE} | mal\ (?: gelesen | aufgerufen | angesehen ) )\b
    | \b(?: visitor\ (?:number|no\.|\#) | online(?:\ now)?: )\ ?\#?{_NUMBER}
    | {_EASTERN_COUNT} [量数數回次수]{{0,2}} \ ?[:：(（]?\ ?{_NUMBER} [次回)）]?
    | (?<!\d) {_NUMBER} \ ?[次回件条條人]の?\ ?{_EASTERN_COUNT}"""
)
TOKEN = re.compile(
    r"""(?<![\w/.=-]) (?: (?=[\d-]*+[a-f]) (?=[a-f-]*+\d) [\da-f]{8}[\da-f-]{0,120}+
        | (?=[\w-]{0,40}?\d[A-Za-z]{1,9}\d{1,9}[A-Za-z]) [A-Za-z\d][\w+/-]{15,200}+={0,2}
        | 1\d{9}(?:\d{3})?(?=$) ) (?!\w)""",
    re.VERBOSE,
)

RENDERING = _compile(
    r"""\b(?: generated | rendered | updated? | modified | refreshed | cached | retrieved | accessed | printed
    | served | loaded | fetched | last\ built | checked | synced | as\ of | today(?:\ is|'s\ date|:) | ^now
    | time\ now | ^it\ is | ^it's | clock | timestamp | (?: current | server | local )\ (?:time|date)
    | aktualisiert | generiert | erstellt | stand | heute\ ist | mise?\ à\ jour
    | générée? | actualiza\w+ | generad[oa] | atualiza\w+ | aggiorna\w+ | bijgewerkt | обновлен\w* | сегодня
    | aktualiz\w+ )\b
    | (?: 最[后後終]? )? (?: 更新 | 生成 | 現在 | 当前 ) (?: 时间 | 時間 | 時刻 | 日[時期]? | 于 )? | 업데이트"""
)
PROMOTION = _compile(
    r"""\W{0,3} (?: advertisement | sponsored(?:\ \w+)? | promoted | ad | anzeige | werbung | publicité
    | publicidade? | реклама | 広告 | 广告 | related(?:\ \w+)? | trending(?:\ now)? | read\ (?:also|more|next)
    | also\ read | you\ (?:may|might)\ (?:also\ )?like | most\ read
    | (?:quote|tip)\ of\ the\ day ) \ ?(?: [:：|·—–\]] | -\ | $ )
    | (?:sponsored|brought\ to\ you)\ by\b"""
)
# What is left of a line that only carries something cosmetic.
FILLER = _compile(
    r"""this | page | article | post | story | site | item | product | was | is | has | been | had | have
    | are | on | at | in | by | the | a | of | and | with | it | you | your | so | far | right | last | today
    | id | posted | published | edited | times? | date | now | zuletzt | seite | am | um | le | dernière | última"""
)
