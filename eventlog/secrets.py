"""What a secret looks like. Each pattern stands beside an example, which the tests run.

A pattern is compiled only when one of its lower-case markers occurs in the text. The group
``secret`` is what is removed; without that group the whole match is. Every pattern is linear:
it starts at a literal or at a word's edge, and whatever can fail afterwards is bounded.
Examples are written in two halves, so that secret scanners pass over this file.
"""

_EDGE = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%3D))"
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
_FILL = "Zq7Lm2Xw9Rt4Vb8Nc1Kd6Hf3Jg5Sp0Ya"

# Name, markers, pattern, example.
PATTERNS: tuple[tuple[str, tuple[str, ...], str, str], ...] = (
    (
        "private-key",
        ("private key",),
        r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?"
        r"(?:-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|\Z)",
        "-----BEGIN RSA PRIVATE" + f" KEY-----\n{_FILL}\n-----END RSA PRIVATE KEY-----",
    ),
    (
        "anthropic",
        ("sk-ant-",),
        rf"(?:{_EDGE}|(?=sk-ant-[a-z]{{3,5}}\d\d-))sk-ant-[\w-]{{16,}}",
        "sk-ant-" + "api03-" + _FILL,
    ),
    (
        "openai",
        ("sk-",),
        _EDGE + r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{16,}|[A-Za-z0-9]{20,}[\w-]*)",
        "sk-" + "proj-" + _FILL,
    ),
    (
        "github",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
        "ghp_" + _FILL + "1a2B",
    ),
    (
        "gitlab",
        ("glpat-", "glrt-", "gldt-"),
        _EDGE + r"gl(?:pat|rt|dt)-[\w.-]{16,}",
        "glpat-" + _FILL,
    ),
    ("aws", ("akia", "asia"), _EDGE + r"A[KS]IA[A-Z0-9]{16}\b", "AKIA" + "Q7LM2XW9RT4VB8NC"),
    (
        "google",
        ("aiza", "ya29.", "gocspx-"),
        _EDGE + r"(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})",
        "AIza" + _FILL + "1aB",
    ),
    (
        "slack",
        ("xox", "xapp-", "hooks.slack.com"),
        r"(?:xox[abeprs]|xapp)-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}",
        "xoxb-" + "2048-" + _FILL,
    ),
    (
        "discord",
        ("/api/webhooks/",),
        r"/api/webhooks/\d{1,24}/(?P<secret>[\w-]{20,})",
        "https://discord.example/api/webhooks/" + "2048/" + _FILL,
    ),
    (
        "stripe",
        ("k_live_", "k_test_", "whsec_"),
        _EDGE + r"(?:[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9]{16,}",
        "sk_" + "live_" + _FILL,
    ),
    (
        "provider",
        (
            *("npm_", "hf_", "gsk_", "xai-", "r8_", "pplx-", "dop_v1_", "shpat_", "sbp_"),
            *("lin_api_", "ntn_", "dapi", "age-secret-key-"),
        ),
        _EDGE + r"(?:npm_|hf_|gsk_|xai-|r8_|pplx-|dop_v1_|shpat_|sbp_|lin_api_|ntn_|dapi"
        r"|AGE-SECRET-KEY-)[A-Za-z0-9]{30,}",
        "hf_" + _FILL + "ab",
    ),
    (
        "provider",
        ("pypi-", "hvs.", "dckr_pat_", "sntry", "atatt"),
        _EDGE + r"(?:pypi-Ag|hvs\.|dckr_pat_|sntry[su]_|ATATT)[\w=-]{24,}",
        "pypi-" + "Ag" + _FILL,
    ),
    (
        "sendgrid",
        ("sg.",),
        _EDGE + r"SG\.[\w-]{16,64}+\.[\w-]{16,}",
        "SG." + "a1B2c3D4e5F6g7H8i9J0kL." + _FILL,
    ),
    (
        "telegram",
        (":aa",),
        r"(?<=\d{8}):(?P<secret>AA[\w-]{30,})",
        "123456789:" + "AA" + _FILL + "x",
    ),
    (
        "jwt",
        ("eyj",),
        _EDGE + r"eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]*",
        "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + _FILL,
    ),
    (
        "password",
        ("://",),
        r"://[^\s/:@\[]{0,100}+:(?![$<{\[]|\d{1,5}[/?#])"
        r"(?P<secret>[^\s/]{1,200}|[^\s:@]++)@(?=[\w\[])",
        "postgres://app:" + _FILL + "@db.example/shop",
    ),
    (
        "token",
        ("://",),
        r"://(?P<secret>[A-Za-z0-9_-]{24,200}+)@",
        "https://" + _FILL + "@git.example/shop.git",
    ),
    (
        "header",
        ("authorization", "bearer "),
        r"(?i)(?:authorization[\"']?[ \t]{0,4}[:=][ \t]{0,4}[\"']?(?:basic|bearer|token|digest) "
        r"(?=[\w.~+/=-]{6})(?!(?-i:[a-z]{1,14}|[A-Z_]{1,30})(?![\w.~+/=-]))"
        r"|(?:authorization: |bearer )(?=[\w.~+/=-]{16})(?=[^\s\d]{0,60}\d))"
        r"(?P<secret>[\w.~+/=-]+)",
        "Authorization: Bearer " + _FILL,
    ),
    (
        "cookie",
        ("cookie:",),
        r"(?i)cookie: (?P<secret>[\w.-]{1,60}+=[^\r\n\"']{8,})",
        "Cookie: session=" + _FILL,
    ),
    (
        "password",
        (" -u ", "--user"),
        r"curl [^\n|;]{0,200}?(?:-u|--user)[ =][\"']?[^\s:]{1,80}+:(?P<secret>[^\s\"'$]{3,})",
        "curl -u admin:" + _FILL + " https://api.example",
    ),
    (
        "password",
        ("mysql", "sshpass", "docker login"),
        r"(?:mysql[^\n|;]{0,120}? -p|(?:sshpass|docker login[^\n|;]{0,120}?) -p )"
        r"[\"']?(?P<secret>[^\s\"'$]{3,})",
        "mysql -u root -p" + _FILL,
    ),
    (
        "password",
        ("redis-cli", "identified by", "password", "secret_access_key "),
        r"(?:redis-cli[^\n|;]{0,120}? -a |(?i:identified by |(?:with|encrypted) password )(?=')"
        r"|\blogin \S{1,80}+\s{1,9}password |set aws_secret_access_key |<(?i:password)>)"
        r"[\"']?(?P<secret>[^\s\"'$<\[][^\s\"'<]{3,})",
        "CREATE USER app WITH PASSWORD '" + _FILL + "'",
    ),
    (
        # Claude may run the command, and a hook would then store what was just erased.
        "purged",
        ("--matching",),
        r"purge [^\n|;]{0,80}?--matching[ =](?!\[redacted|- |TEXT)"
        r"(?P<secret>\"[^\"]+\"?|'[^']+'?|(?:\\ |[^\s`]){2,})",
        "evlog purge --yes --matching " + _FILL,
    ),
    (
        # A quoted literal, given to a name that ends in a telling word.
        "assignment",
        _KEY_MARKERS,
        rf"(?i)(?:{_KEY}(?:{_IS}| is )|--[a-z-]{{0,20}}(?:password|token|secret|key) )"
        rf"[bru]?(?P<quote>\\?[\"'`])(?!{_VARIABLE}|[ ,.;)]|.{{0,3}}(?P=quote)|{_WORD}(?P=quote))"
        r"(?P<secret>[^\r\n]+?)(?<!\\)(?P=quote)",
        'config = {"api_key": "' + _FILL + '"}',
    ),
    (
        # An environment variable, unless its value is another variable or a small number.
        "assignment",
        _KEY_MARKERS,
        r"(?:PASSW(?:OR)?D|PASSPHRASE|SECRET|SECRET_KEY|TOKEN|_PWD|_PASS|API_?KEY)="
        rf"(?!{_VARIABLE}|=|\.{{0,2}}/[\w.-]{{1,40}}/|~/|\d{{1,5}}\b|os\.|process\.)"
        r"(?P<secret>[^\s\"'`;&|]{4,})",
        "export DB_PASSWORD=" + _FILL,
    ),
    (
        # Anything else must not read as code, and mix letters with digits or else be long.
        "assignment",
        (*_KEY_MARKERS, "sig=", "signature=", '"auth"'),
        rf"(?i)(?:(?:{_KEY}(?:{_IS}[\"']?| is )|--[a-z-]{{0,20}}(?:password|token|secret|key) )"
        rf"(?={_CHARACTER}{{6}})(?={_CHARACTER}{{0,60}}\d)(?={_CHARACTER}{{0,60}}[a-z])"
        rf"|(?:{_PASSWORD}{_IS}(?=[a-z!@#%^*-]{{8}})|{_KEY}{_IS}(?=[a-z]{{20}}))"
        r"(?![a-z]{0,60}(?:pass|pwd|secret|token|key))(?=[a-z][a-z!@#%^*-]{1,200}+(?:[\r\n&\"']|\Z))"
        r"|(?:(?-i:_KEY)|[?&](?:key|sig|signature)|\"auth)" + _IS + r"[\"']?"
        r"(?=[\w+/%-]{16})(?=[a-z+/%-]{0,20}\d))"
        rf"(?!{_VARIABLE}|{_CODE}|{_WORD}|=){_VALUE}",
        "password: " + _FILL,
    ),
)
