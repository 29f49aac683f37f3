"""Secrets that are known by their form alone. Each pattern stands beside an example for the tests.

A pattern is compiled only when one of its lower-case markers occurs in the text. The group
``secret`` is what is removed; without that group the whole match is. Every pattern is linear:
it starts at a literal or at a word's edge, and whatever can fail afterwards is bounded.
Examples are written in two halves, so that secret scanners pass over this file.
"""

Format = tuple[str, tuple[str, ...], str, str]  # Name, markers, pattern, example.

_EDGE = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%3D))"
_FILL = "Zq7Lm2Xw9Rt4Vb8Nc1Kd6Hf3Jg5Sp0Ya"
_KEY_WORDS = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# The commonest English words are in no wallet's list.
_SEED_WORD = r"(?:\d\d?[.)] ?)?(?!(?:the|and|for|with|are|was|not)\b)[a-z]{3,8}\b"
_ONE_TIME_CODE = (
    r"(?:\d\d?[.)] )?(?:\d{4} \d{4}|(?=[\w-]{0,9}\d|\w{5}-\w{5}\b)(?=[\w-]{8})"
    r"[^\W_]{4,16}+(?:-[^\W_]{4,6}+){0,4})(?![\w-]|\.\w)"
)

# Record ids depend on these (see upgrade.py). To catch more, add a row to FORMATS.
FIRST_FORMATS: tuple[Format, ...] = (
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
)

FORMATS: tuple[Format, ...] = (
    (
        # The header counts only if the key's text follows it, and not a sentence about it.
        "private-key",
        ("private key",),
        rf"(?s)-----BEGIN {_KEY_WORDS}(?=(?:\\[rn]|[\W\d_]|[A-Z][\w-]{{1,20}}: [^\n]{{1,80}}+)"
        rf"{{0,80}}?[A-Za-z0-9+/]{{16}}).*?(?:-----END {_KEY_WORDS}|\Z)",
        "-----BEGIN RSA PRIVATE" + f" KEY-----\n{_FILL}\n-----END RSA PRIVATE KEY-----",
    ),
    (
        "private-key",
        ("private key-----",),
        rf"(?<![^\s])(?:[A-Za-z0-9+/]{{16,80}}+=*+\r?\n){{1,60}}+(?:[\w+/=]{{1,16}}\r?\n)?"
        rf"-----END {_KEY_WORDS}",
        f"{_FILL}\n-----END PRIVATE" + " KEY-----",
    ),
    (
        "private-key",
        ("private-lines:",),
        r"Private-Lines: \d{1,3}\s(?P<secret>(?:\s{0,2}[A-Za-z0-9+/=]{16,80})+)",
        f"Private-Lines: 1\n{_FILL}",
    ),
    *FIRST_FORMATS,
    (
        "provider",
        (
            *("shpss_", "shpca_", "sq0", "nfp_", "glsa_", "glc_", "pul-", "tskey-", "dp.pt."),
            *(
                "dp.st.",
                "figd_",
                "rubygems_",
                "pscale_",
                "sb_secret_",
                "pmak-",
                "nrak-",
                "xkeysib-",
            ),
            *("lsv2_", "nvapi-", "tvly-", "pcsk_", "fo1_", "doo_v1_", "glptt-", "sk-lf-"),
        ),
        _EDGE + r"(?:shp(?:ss|ca)_|sq0(?:atp|csp)-|nfp_|glsa_|glc_|pul-|tskey-|dp\.[ps]t\.|figd_"
        r"|rubygems_|pscale_(?:pw|tkn)_|sb_secret_|PMAK-|NRAK-|xkeysib-|lsv2_|nvapi-|tvly-|pcsk_"
        r"|fo1_|doo_v1_|glptt-|sk-lf-)(?=[A-Za-z_.-]{0,40}\d)[\w.=-]{24,}",
        "glsa_" + _FILL,
    ),
    (
        "sync-key",
        ("evlog-",),
        r"(?i)evlog-[a-z2-7]{32}(?![a-z\d])",
        "evlog-" + "q7lm2xw5rt4vb6nc" * 2,
    ),
    (
        "webhook",
        ("hooks.zapier.com", "webhook.office.com", "hooks.slack.com/"),
        r"(?:hooks\.zapier\.com/hooks|webhook\.office\.com/\w{1,20}|hooks\.slack\.com/\w{1,20})/"
        r"(?P<secret>[\w@/-]{16,})",
        "https://hooks.zapier.com/hooks/" + "catch/2048/" + _FILL,
    ),
    (
        "calendar",
        ("/private-", "/owa/calendar/", "icloud.com/published/"),
        r"(?:/private-(?=\w{30})|/owa/calendar/[^/\s]{1,120}/|icloud\.com/published/\d/)"
        r"(?P<secret>(?=[A-Za-z_-]{0,20}\d)[\w-]{30,})",
        "https://calendar.example/ical/team/private-" + _FILL + "/basic.ics",
    ),
    (
        # A circuit's pins have shorter numbers.
        "pin",
        ("pin:", "pin=", "pin =", 'pin"', "pin is", "pin code", "pin for"),
        r"(?:(?<![A-Za-z])PIN|(?i:\bpin code|\b(?:sim|card|door|my)[ _]pin))(?: code)?"
        r"(?: for(?: [\w'-]{1,20}){1,4}?)?(?: is |\"? ?[:=] ?)[\"']?"
        r"(?P<secret>\d{4,10})(?![\w-]|\.\d)",
        "The PIN for the test card is " + "482913",
    ),
    (
        "seed-phrase",
        ("mnemonic", "seed", "phrase", "wallet", "recovery"),
        r"(?i:mnemonic|seed|phrase|wallet|recovery)[^\n:=\"'`]{0,30}?(?:[:=\"'`\n]| is )"
        r"[\s\"'`*\[]{0,12}+"
        rf"(?P<secret>{_SEED_WORD}(?:,?[ \t\r]{{0,8}}+\n?{_SEED_WORD}){{11,23}})",
        'mnemonic: "' + "zebra " * 11 + 'zone"',
    ),
    (
        "recovery-codes",
        ("recovery code", "backup code", "scratch code"),
        r"(?i:(?:recovery|backup|scratch) codes?)[^\n\d]{0,40}?(?:[:\n]| are | is )[\s*`-]{0,12}+"
        rf"(?P<secret>{_ONE_TIME_CODE}(?:[\s,*-]{{1,12}}+{_ONE_TIME_CODE}){{0,30}})",
        "Recovery codes:\n" + "7f3a1-90c2e\nb41d8-e6a05",
    ),
    (
        # Mail providers show one as four groups of letters. Words have fewer consonants in a row.
        "password",
        ("app password", "app_password", "_pass"),
        r"(?i:pass(?:word)?)(?: is |[\"']? ?[:=] ?)[\"']?(?=[a-z ]{0,15}[b-df-hj-np-tv-xz]{3})"
        r"(?P<secret>[a-z]{4}(?: [a-z]{4}){3})(?! ?\w)",
        "app password: " + "kqzd wmvb " + "tpxr hnsc",
    ),
    (
        "password-hash",
        ("$2a$", "$2b$", "$2y$", "$argon2", "$6$", "$apr1$", "$y$"),
        r"\$(?:2[aby]|argon2i?d?|6|apr1|y)\$[\w$./+=,]{24,}",
        "$2b$" + "12$" + _FILL,
    ),
    (
        "token",
        ("://",),
        r"://(?P<secret>[A-Za-z0-9_-]{24,200}+)(?::(?:x-oauth-basic)?)?@",
        "https://" + _FILL + "@git.example/shop.git",
    ),
    (
        "header",
        ("authorization",),
        r"(?i)authorization[\"']?[ \t]{0,4}[:=,][ \t]{0,4}[\"']?"
        r"(?:basic|bearer|token|digest|api-?key|bot) "
        r"(?!(?-i:[a-z]{1,14}|[A-Z_]{1,30})(?![\w.~+/=-]))(?P<secret>[\w.~+/=|:-]{6,})",
        "Authorization: Bearer " + _FILL,
    ),
    (
        "cookie",
        ("cookie",),
        r"(?i)(?:cookie[\"']?: |--cookie[ =])[\"']?"
        r"(?P<secret>[\w.-]{1,60}+=(?![$<{])[^\r\n\"']{8,})",
        "Cookie: session=" + _FILL,
    ),
    (
        # The agent may run the command, and a hook would then store what was just erased.
        "purged",
        ("--matching",),
        r"purge [^\n|;]{0,80}?--matching[ =](?!\[redacted|- |TEXT)"
        r"(?P<secret>\"[^\"]+\"?|'[^']+'?|(?:\\ |[^\s`]){2,})",
        "evlog purge --yes --matching " + _FILL,
    ),
)
