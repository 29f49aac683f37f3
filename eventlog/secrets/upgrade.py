"""The patterns of the first release, which must never change.

Some record ids are made from redacted text. With other patterns the same prompt would get another
id, so importing a transcript again would double it, or bring back what was purged.
"""

from evlog.eventlog.secrets.formats import FIRST_FORMATS

_PASSWORD = r"(?:passw(?:or)?d|passphrase|(?<![a-z])pwd|[_-]pass)"
_KEY = (
    rf"(?:{_PASSWORD}|secret|token|credentials?|"
    r"(?:api|access|private|secret|signing|encryption|master|account|license)[_ -]?key)"
    r"(?:_(?:prod|dev|staging|test|live|base|value|\d\d?))?"
)
_KEY_MARKERS = ("passw", "passph", "_pass", "-pass", "secret", "token", "key", "credential", "pwd")
# Between a name and its value, in code, JSON, YAML, a shell or Markdown.
_IS = (
    r"(?:\\?[\"']\]?|\*\*)?(?:: ?&?str(?:ing)?(?= ?=))?"
    r"[ \t]{0,30}+(?::=|=>|[:=])(?:\*\*)?[ \t]{0,30}+"
)
_CHARACTER = r"[^\s\"'`,;&|()\[\]{}<>\\]"
_VALUE = rf"(?P<secret>{_CHARACTER}+(?:[&;](?![\w ]{{1,30}}=){_CHARACTER}+){{0,9}})"
_VARIABLE = r"\$[({]|\$(?-i:[A-Z_\d]{1,60}|[a-z_\d]{1,60})\b|[<{\[]|%[s(]"
_CODE = r"[\w.]{1,80}[(\[]|[a-z_]\w{0,30}\.[a-z_]|\.{0,2}/[\w.-]{1,40}/|~/"
_WORD = (
    r"(?:str(?:ing)?|text|none|null|true|false|required|optional|undefined|incorrect|password|"
    r"secret|token|base64|u?int\d\d?|sha\d{1,3}|oauth2)(?![\w!@#])"
)

# Name, markers, pattern.
PATTERNS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    (
        "private-key",
        ("private key",),
        r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?"
        r"(?:-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|\Z)",
    ),
    *(row[:3] for row in FIRST_FORMATS),
    (
        "password",
        ("://",),
        r"://[^\s/:@\[]{0,100}+:(?![$<{\[]|\d{1,5}[/?#])"
        r"(?P<secret>[^\s/]{1,200}|[^\s:@]++)@(?=[\w\[])",
    ),
    (
        "token",
        ("://",),
        r"://(?P<secret>[A-Za-z0-9_-]{24,200}+)@",
    ),
    (
        "header",
        ("authorization", "bearer "),
        r"(?i)(?:authorization[\"']?[ \t]{0,4}[:=][ \t]{0,4}[\"']?(?:basic|bearer|token|digest) "
        r"(?=[\w.~+/=-]{6})(?!(?-i:[a-z]{1,14}|[A-Z_]{1,30})(?![\w.~+/=-]))"
        r"|(?:authorization: |bearer )(?=[\w.~+/=-]{16})(?=[^\s\d]{0,60}\d))"
        r"(?P<secret>[\w.~+/=-]+)",
    ),
    (
        "cookie",
        ("cookie:",),
        r"(?i)cookie: (?P<secret>[\w.-]{1,60}+=[^\r\n\"']{8,})",
    ),
    (
        "password",
        (" -u ", "--user"),
        r"curl [^\n|;]{0,200}?(?:-u|--user)[ =][\"']?[^\s:]{1,80}+:(?P<secret>[^\s\"'$]{3,})",
    ),
    (
        "password",
        ("mysql", "sshpass", "docker login"),
        r"(?:mysql[^\n|;]{0,120}? -p|(?:sshpass|docker login[^\n|;]{0,120}?) -p )"
        r"[\"']?(?P<secret>[^\s\"'$]{3,})",
    ),
    (
        "password",
        ("redis-cli", "identified by", "password", "secret_access_key "),
        r"(?:redis-cli[^\n|;]{0,120}? -a |(?i:identified by |(?:with|encrypted) password )(?=')"
        r"|\blogin \S{1,80}+\s{1,9}password |set aws_secret_access_key |<(?i:password)>)"
        r"[\"']?(?P<secret>[^\s\"'$<\[][^\s\"'<]{3,})",
    ),
    (
        "purged",
        ("--matching",),
        r"purge [^\n|;]{0,80}?--matching[ =](?!\[redacted|- |TEXT)"
        r"(?P<secret>\"[^\"]+\"?|'[^']+'?|(?:\\ |[^\s`]){2,})",
    ),
    (
        "assignment",
        _KEY_MARKERS,
        rf"(?i)(?:{_KEY}(?:{_IS}| is )|--[a-z-]{{0,20}}(?:password|token|secret|key) )"
        rf"[bru]?(?P<quote>\\?[\"'`])(?!{_VARIABLE}|[ ,.;)]|.{{0,3}}(?P=quote)|{_WORD}(?P=quote))"
        r"(?P<secret>[^\r\n]+?)(?<!\\)(?P=quote)",
    ),
    (
        "assignment",
        _KEY_MARKERS,
        r"(?:PASSW(?:OR)?D|PASSPHRASE|SECRET|SECRET_KEY|TOKEN|_PWD|_PASS|API_?KEY)="
        rf"(?!{_VARIABLE}|=|\.{{0,2}}/[\w.-]{{1,40}}/|~/|\d{{1,5}}\b|os\.|process\.)"
        r"(?P<secret>[^\s\"'`;&|]{4,})",
    ),
    (
        "assignment",
        (*_KEY_MARKERS, "sig=", "signature=", '"auth"'),
        rf"(?i)(?:(?:{_KEY}(?:{_IS}[\"']?| is )|--[a-z-]{{0,20}}(?:password|token|secret|key) )"
        rf"(?={_CHARACTER}{{6}})(?={_CHARACTER}{{0,60}}\d)(?={_CHARACTER}{{0,60}}[a-z])"
        rf"|(?:{_PASSWORD}{_IS}(?=[a-z!@#%^*-]{{8}})|{_KEY}{_IS}(?=[a-z]{{20}}))"
        r"(?![a-z]{0,60}(?:pass|pwd|secret|token|key))(?=[a-z][a-z!@#%^*-]{1,200}+(?:[\r\n&\"']|\Z))"
        r"|(?:(?-i:_KEY)|[?&](?:key|sig|signature)|\"auth)" + _IS + r"[\"']?"
        r"(?=[\w+/%-]{16})(?=[a-z+/%-]{0,20}\d))"
        rf"(?!{_VARIABLE}|{_CODE}|{_WORD}|=){_VALUE}",
    ),
)
