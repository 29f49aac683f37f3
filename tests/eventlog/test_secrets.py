"""Which values are hidden and which are left alone. All secrets here are made up.

A shape has § where its secret goes, so that secret scanners pass over this file.
"""

import random
import string

import pytest

from evlog.eventlog.redact import redact


def lines(text):
    return [line.replace("↵", "\n") for line in text.strip().split("\n")]


def generated(alphabet, length, count=6):
    pick = random.Random(length)
    return ["".join(pick.choices(alphabet, k=length)) for _ in range(count)]


BASE62 = string.ascii_letters + string.digits
TOKENS = [*generated(BASE62, 32), *generated("0123456789abcdef", 40), *generated(BASE62 + "+/", 44)]
PASSWORDS = [*generated(BASE62, 20), "Tr0ub4dor" + "!3", "harbour" + "2024", "Summer." + "2031"]
SEED = ["gravity", "orbit", "velvet", "canyon", "that", "ladder"] * 2

# These hide a password that a person made up, as well as a generated one.
PASSWORD_SHAPES = lines(r"""
 id | name | password↵----+------+---------↵  1 | ann  | §↵(1 row)
+--+--+↵| name | password |↵+--+--+↵| ann | § |↵+--+--+
│ user │ password │↵├──┼──┤↵│ ann │ § │
NAME   PASSWORD     AGE↵ci     §    3d
the password's §
the password I set last week was § I think
use § as the password
user ann pass §
ann@shop.com / §
كلمة المرور: §
パスワードは§です
User↵bob↵Password↵§
## Admin password↵↵§
Password (do not share):↵§
user,password↵bob,§
"login","password","note"↵"bob","§","a, b"
login;password↵a;x↵bob;§
| Host | Password |↵| --- | --- |↵| db | `§` |
login is admin / §
creds for staging are deploy:§
log in as bob with §
the QA account is bob@shop.example / §
try admin/§ first
mot de passe : §
Das Passwort für die Datenbank ist §
a senha é §
wachtwoord = §
пароль от базы: §
密码是§
kata sandi: §
DB_PASSWORD_PRODUCTION=§
export PGPASSWORD='§' && psql
MYSQL_PWD=§ mysql shop
SMTP_PASS=§
docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres
DB_PASSWORD=k9&§
DB_PASSWORD=${DB_PASSWORD:-§}
DB_PASSWORD ?= §
set DB_PASSWORD=§
setx DB_PASSWORD "§"
$env:DB_PASSWORD = "§"
ENV DB_PASSWORD §
ARG ADMIN_PASSWORD=§
password: §
  adminPassword: "§"  # rotate
password = §
password: |↵  §↵user: bob
spring.datasource.password=§
- name: DB_PASSWORD↵  value: §
- name: DB_PASSWORD↵  value: "§"
{"name": "DB_PASSWORD", "value": "§"}
{"ParameterKey": "DBPassword", "ParameterValue": "§"}
{\"password\":\"§\"}
variable "db_password" {↵  type = string↵  default = "§"↵}
<password>§</password>
<add key="SmtpPassword" value="§" />
<property name="connection.password">§</property>
<key>Password</key>↵  <string>§</string>
auth: { user: 'bob', pass: '§' }
'password' => '§',
:password => "§"
define('DB_PASSWORD', '§');
os.environ.setdefault("DB_PASSWORD", "§")
os.environ["DB_PASSWORD"] = "§"
const password = process.env.DB_PASSWORD || '§';
password: Optional[str] = "§"
var dbPassword string = "§"
const DB_PASSWORD: &str = "§";
private static final String PASSWORD = "§";
dataSource.setPassword("§");
password = SecretStr("§")
if password == "§":
connect(host="db", user="app", passwd="§")
requests.get(url, auth=("bob", "§"))
server.login("bob@example.com", "§")
new NetworkCredential("bob", "§")
Server=db;User Id=sa;Password=§;Encrypt=true
Driver={ODBC};Uid=sa;Pwd=§;
host=db user=app password=§ sslmode=require
jdbc:postgresql://db/shop?user=app&password=§&ssl=true
jdbc:oracle:thin:scott/§@db:1521:orcl
smtp://bob@corp.example:§@smtp.corp.example:587
redis://:§@cache:6379/0
mongodb+srv://app:§@cluster.example/shop
root:§@tcp(db:3306)/shop
db.example:5432:shop:app:§
machine api.example login bob password §
requirepass §
bindpw §
mysqli_connect("db", "root", "§", "shop");
page.fill('#password', '§')
cy.get('[name=password]').type('§')
SET PASSWORD FOR 'app'@'%' = '§';
password <- "§"
dotnet user-secrets set "Db:Password" "§"
username bob, password §
curl https://api.example \↵  -u admin:§
curl -su "admin:§" https://api.example
wget --password=§ https://files.example
keytool -list -storepass §
mvn deploy -Ddb.password=§
helm install db --set auth.rootPassword=§,auth.database=shop
kubectl create secret generic db --from-literal=password=§
aws ssm put-parameter --name /prod/db/password --value §
gh secret set DB_PASSWORD --body "§"
["psql", "--password", "§"]
mysqldump -h db -u root -p'§' shop
mongosh -u admin -p §
sqlcmd -S db -U sa -P "§"
az login --service-principal -u app -p §
sshpass -p § ssh bob@host
redis-cli -h cache -a § ping
ldapsearch -D cn=admin -w § -b dc=example
zip -P § out.zip a.txt
openssl pkcs12 -export -passout pass:§
htpasswd -nb bob §
echo § | docker login -u bob --password-stdin
echo '§' | sudo -S apt update
echo "root:§" | chpasswd
ConvertTo-SecureString "§" -AsPlainText -Force
ALTER USER app IDENTIFIED WITH mysql_native_password BY '§';
CREATE ROLE app LOGIN PASSWORD '§';
The password is §.
The password for the staging database is §, by the way
I changed the password to `§`
**Password:** §
| password | § |
Das Passwort ist §
密码：§
""")

# These hide what a generator made.
TOKEN_SHAPES = lines(r"""
Client ID↵8812↵Client Secret↵§
Access key ID,Secret access key↵AK1,§
Unseal Key 1: §
clé d'API : §
ключ: §
API_KEY_OPENWEATHER=§
APP_KEY=base64:§
AWS_SECRET_ACCESS_KEY=/JalrXUtn/§
SECRET_KEY=django-insecure-k9&x7(§
SECRET_KEY_BASE: §
MAPS_KEY = "§"
GITHUB_PAT=§
HASH_SALT='§'
password: Xk9(§
password: Summer.§
    client-key-data: LS0tLS1CRUdJTi§
//npm.example/:_authToken=§
{"auths": {"ghcr.example": {"auth": "§"}}}
PrivateKey = §
AccountName=shop;AccountKey=§==;EndpointSuffix=core
Ocp-Apim-Subscription-Key: §
-H "X-Auth-Token: §"
Authorization: §
Authorization: ApiKey §
headers.set("Authorization", "Bearer §")
req.Header.Set("X-Api-Key", "§")
client = Client(api_key="§")
apiKey:↵  "§"
var signingKey = []byte("§")
https://blob.example/a.zip?sv=2022&sig=§
https://maps.example/api?q=port&key=§
https://§:x-oauth-basic@git.example/shop.git
terraform login --token §
ngrok config add-authtoken §
npm config set _authToken §
vault login §
curl --cookie "sid=§" https://shop.example
Here is my API key:↵↵§↵↵Please use it.
Use the token § for staging
the client secret is §
Bearer §
jwt.sign(payload, "§")
Your new token (keep it safe): §
""")

WORD_SHAPES = lines(r"""
DB_PASSWORD=§
JWT_SECRET=§
API_TOKEN=§
db:↵  password: §↵  host: db
password = "§"
"client_secret": "§"
psql --password §
postgres://app:§@db/shop
""")

ORDINARY = lines(r"""
Key fingerprint is SHA256:Qm8vT3kLz9XwR1pYb7NcH4dFs6Ja0Ue2Gi5KoLp2Vx9
the password check fails on Windows11
fix the password bug from issue#1234
the token for session 01HZX3K9QW7M2V8R4T6YB5NCDE expired
recovery codes: generate them in settings2.py
https://shop.example/invite/accept-invitation
git@github.com:acme2024
"senha": "Senha inválida"
パスワードは8文字以上です
please make sure that all tests pass before you push this branch
colors red green blue yellow orange purple black white brown pink gray
cache saved with the key: setup-uv-1-x86_64-unknown-linux-gnu-0.7.13-f6c65b29c82e498115b3dc436b3
the secret is AES-256-GCM encrypted
token: 2026-03-01T10:00:00Z
"password": "Passwort"
secret: my-app/prod/db2
private_key: certs/server1.key
existingSecret: postgres-auth-v2
api_key: API_KEY_V2
color-token: spacing-400
Password↵Remember me
import token↵base64url2024
name,password↵bob,required
def f(user, password,↵      host, sha256sum,
| Key | Meaning |↵|---|---|↵| retry_after2 | seconds |
the login test is in auth/login2024.py
login fails on chrome/120.0.6099
log in and run build:production
the account page is at shop.example:8443
credentials for eu-west-1 / us-east-2024-b
https://api.example/v2/organizations-and-members
https://api.example/v1/users/4f2a9c1e8b7d6f5a4c3b2a1908f7e6d5
https://shop.example/?code=404
.git/hooks/prepare-commit-msg-sample
seed: the script fills every table with rows that look real enough for demo use today
la clave del problema es otra
fetch(url, { credentials: "include" })
credentials: 'same-origin',
SyntaxError: Unexpected token: "else"
Unexpected token '<' in JSON at position 0
find /var/lib/mysql -name x -print
find / -name mysql -print
docker run mysql:8 -p3306:3306
docker run --name mongo -p 27017:27017 mongo
mysql -u root -p shop
mkdir -p build/mysql && ssh -p 2222 host
docker run -u 1000:1000 app
curl -u "$USER:$TOKEN" https://api.example
aws s3api get-object --key reports/2024.csv out
openssl req -key server.key -out server.csr
first_pass = "tokenize"
second_pass: optimize
pass_rate: 0.95
--- PASS: TestOAuth2Login (0.01s)
12 passed, 0 failed; all tests pass: 100%
bypass = "level2"
A PEM file begins with -----BEGIN PRIVATE KEY----- and we decided to use Postgres.
password = getpass.getpass("Password: ")
password = base64.b64decode(raw1)
password: z.string().min(8),
password: hashedPassword,
password: string;
password: Optional[str] = None
password = models.CharField(max_length=128)
self.password = password
check(password=new_password1)
"password": "Password must be at least 8 characters"
PASSWORD_MIN_LENGTH=12
PASSWORD_RESET_URL=https://shop.example/reset2
DB_PASSWORD_FILE=/run/secrets/db1
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$(cat /run/secrets/db)
DB_PASSWORD=<your password>
DB_PASSWORD=
API_KEY=your-api-key-here
API_KEY=sk-xxxxxxxxxxxx
password: "{{ vault_db_password }}"
password: ********
<input type="password" name="password" autocomplete="new-password">
<label for="password">Password</label>
fields = ["username", "password", "address2"]
The password is stored as a bcrypt hash.
The password is 8-64 characters long.
Pass the --password flag to log in
psql: FATAL: password authentication failed for user "app"
password: required
secretName: tls-cert-2024
secretKeyRef:↵  name: db-secret↵  key: password
- name: DB_PASSWORD↵  valueFrom:↵    secretKeyRef:
id-token: write
token: ${{ secrets.GITHUB_TOKEN }}
token = "identifier"
token_type: "Bearer"
tokenizer = "gpt2-medium"
input_tokens: 1234567
TOKEN_ISSUER=shop-auth-v2
MAX_TOKEN_COUNT=128000
TOKEN_URL=https://auth.example/oauth2/token
nextPageToken: "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"
The token is valid for 24h, and the key is ed25519.
key: user_2024_profile
key={item.id}
cache_key = "4f2a9c1e8b7d6f5a4c3b2a1908f7e6d5"
Idempotency-Key: 3f2504e0-4f89-41d3-9a0c-0305e82c3301
publicKey: "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE"
key: node-modules-${{ hashFiles('package-lock.json') }}
auth: oauth2-proxy
author: "dev2@example.com"
auth.go:112: token expired
internal/auth/token.go:45:12: undefined: parseJWT2
Fix auth 4f2a9c1e8b7d6f5a4c3b2a1908f7e6d5c4b3a291
Authorization: Bearer $TOKEN
postgres://user:password@localhost:5432/shop
postgres://app:${DB_PASSWORD}@db/shop
https://shop.example:8443/users/@bob
git@git.example:acme/shop.git
"integrity": "sha512-Zq7Lm2Xw9Rt4Vb8Nc1Kd6Hf3Jg5Sp0Ya=="
OLDPWD=/tmp/tmp.x7Kq2Lm9Rt4V
""")


def leaks(shape, secrets):
    """The secrets of which any six characters in a row are left."""
    cleaned = ((secret, redact(shape.replace("§", secret))) for secret in secrets)
    return [s for s, text in cleaned if any(s[i : i + 6] in text for i in range(len(s) - 5))]


@pytest.mark.parametrize("shape", PASSWORD_SHAPES)
def test_a_password_is_hidden_however_it_is_written(shape):
    assert leaks(shape, PASSWORDS) == []


@pytest.mark.parametrize("shape", TOKEN_SHAPES)
def test_a_generated_secret_is_hidden_beside_any_telling_name(shape):
    in_address = "://§" in shape  # No slash can stand there.
    assert leaks(shape, [t for t in TOKENS if t.isalnum() or not in_address]) == []


@pytest.mark.parametrize("shape", WORD_SHAPES)
def test_a_plain_word_is_hidden_where_it_can_only_be_a_secret(shape):
    assert leaks(shape, ["harbourlights", "correct-horse-battery"]) == []


@pytest.mark.parametrize(
    "shape",
    [
        "https://mainnet.chain.example/v3/§",
        "https://rpc.chain.example/eth/§",
        "open https://shop.example/invite/§ to join",
        "https://ci.example/api/webhook/§?ref=main",
        "curl 'https://api.example/data?q=Bonn&appid=§'",
    ],
)
def test_a_key_is_hidden_in_an_address(shape):
    assert leaks(shape, [token for token in TOKENS if token.isalnum()]) == []


@pytest.mark.parametrize(
    "shape", ['MNEMONIC="§"', "The seed phrase is §.", "Wallet words\n§\n\nOK", "Try: §"]
)
@pytest.mark.parametrize("form", ["{word} ", "{word}, ", "{n}. {word}\n"])
def test_a_seed_phrase_is_hidden(shape, form):
    phrase = "".join(form.format(n=n, word=word) for n, word in enumerate(SEED, 1)).strip(" ,\n")
    clean = redact(shape.replace("§", phrase)).replace("Try: 1. ", "Try: ")
    assert clean == shape.replace("§", "[redacted:seed-phrase]")


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_text_stays(line):
    assert redact(line) == line


def test_only_the_secret_goes_and_redacting_again_changes_nothing():
    for shape in PASSWORD_SHAPES:
        clean = redact(f"{shape}\nnext line".replace("§", PASSWORDS[0]))
        assert clean.endswith(shape.rpartition("§")[2] + "\nnext line"), shape
        assert redact(clean) == clean


@pytest.mark.parametrize("form", ["{} ", "- {}\n", "| {} ", "{}-"])
@pytest.mark.parametrize("case", [str.lower, str.title, str.upper])
def test_a_seed_phrase_is_hidden_in_any_case_and_layout(form, case):
    assert "velvet" not in redact("".join(form.format(case(word)) for word in SEED)).lower()


def test_a_password_that_begins_like_a_variable_is_hidden():
    assert "S3cret" not in redact("DB_PASSWORD=$uperS3cret!9")
    assert redact("DB_PASSWORD=$PASSWORD_2") == "DB_PASSWORD=$PASSWORD_2"


@pytest.mark.parametrize(
    "text",
    [
        "docs/private-api-v2-migration-guide-for-partners.md",
        "git switch feature/private-1234-add-the-channel-settings-page",
        "DB_PASSWORD=$PW&&make",
    ],
)
def test_a_long_name_or_a_variable_is_no_secret(text):
    assert redact(text) == text


def test_a_seed_phrase_is_hidden_before_a_colon():
    assert "velvet" not in redact(" ".join(SEED) + ": is it valid?")
