"""Programs that take a secret by a short option or by position. `--password` needs no entry.

Each pattern is searched for in the program's command, and ends where the secret's word starts.
In a program's name, `+` stands for a space.
"""

from fleetglass.core.privacy.redaction.values import GAP, NO_OPTION, QUOTE

WORD = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[^\s"'-][^\s"']{0,200}+)"""
_WORD_START = r"""(?<=[\s"'])"""


def option(*names: str) -> str:
    """`-p X`, `-p=X` and, for a single letter, `-pX`."""
    forms = (rf"{name}(?:=|{GAP}{NO_OPTION})" + "?+" * (len(name) == 2) for name in names)
    return rf"{_WORD_START}(?:{'|'.join(forms)})(?!\s)"


def attached(name: str) -> str:
    """`-pX`. With a space, the program would prompt, and the next word is something else."""
    # What looks like the program may be a folder that `find` was given.
    return rf"{_WORD_START}{name}(?!(?:rint0?|rintf|erm|ath|rune)\b|{QUOTE}[,\]])"


def position(lead: str, skipped: int = 0) -> str:
    """What follows `lead` and so many other words, not counting options."""
    options = rf"(?:{GAP}-[\w-]{{1,30}}+(?={GAP})){{0,5}}+"
    return rf"{lead}(?:{options}{GAP}{QUOTE}??{WORD}){{{skipped}}}{options}{GAP}{NO_OPTION}"


_MYSQL = """
    mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow
    mariadb mariadb-admin mariadb-dump
"""
_MONGO = "mongo mongodump mongoexport mongoimport mongorestore mongosh mongostat"
_LDAP = "ldapadd ldapdelete ldapmodify ldappasswd ldapsearch ldapwhoami"
_REDIS = "redis-cli redis-benchmark valkey-cli keydb-cli"

SECRET = (
    (_MYSQL, attached("-p")),
    ("7z 7za 7zr 7zz rar unrar", attached("-h?p")),
    ("mysqladmin mariadb-admin", position(r"\spassword")),
    # Only before the command that it runs, whose own -p is a port.
    ("sshpass", rf"sshpass(?:{GAP}-v)?{GAP}{QUOTE}?-v?p{GAP}?+"),
    # Docker, podman, az, oc and any other with that verb. Not a path or another option's value.
    ("login", rf"(?<!/)(?<! -\w )(?<!gh auth )(?i:login)(?s:.){{0,400}}?{option('-p')}"),
    (f"{_MONGO} cqlsh cypher-shell rabbitmqadmin twine unar useradd usermod", option("-p")),
    ("sqlcmd bcp osql tsql mosquitto_pub mosquitto_sub ipmitool zip unzip", option("-P")),
    (_REDIS, option("-a") + "|" + position(r"\s(?i:auth)")),
    (f"{_LDAP} add-generic-password add-internet-password", option("-w")),
    ("ldappasswd slappasswd", option("-s", "-a")),
    ("create-keychain unlock-keychain", option("-p")),
    ("set-key-partition-list cryptcat", option("-k")),
    ("security", rf"security import {WORD}(?: -\w {WORD}){{0,4}}? -P "),
    ("snmpget snmpset snmpwalk snmpbulkwalk", option("-c", "-A", "-X")),
    ("ssh-keygen", option("-N", "-P")),
    ("doctl influx", option("-t")),
    ("nuget", option("-k")),
    ("npm pnpm yarn gem", option("--otp")),
    ("pdffonts pdfimages pdfinfo pdftoppm pdftotext", option("-upw", "-opw")),
    ("openssl", option("-[kK]", "-hmac") + "|" + position("openssl passwd")),
    ("htpasswd", position(r" -(?=\w{0,9}n)\w{0,9}b\w{0,9}+", 1)),
    ("htpasswd", position(r" -(?!\w{0,9}n)\w{0,9}b\w{0,9}+", 2)),
    ("mosquitto_passwd", position(" -b", 2)),
    ("rabbitmqctl", position(r"\s(?:add_user|change_password|authenticate_user)", 1)),
    ("wpa_passphrase", position("wpa_passphrase", 1)),
    ("vault bao", position(r"(?:vault|bao) (?:login|operator unseal)") + r"(?!\w+=|failed|succe)"),
    ("reset-admin-password", position("reset-admin-password")),
    ("convertto-securestring", position("(?i:convertto-securestring)")),
    ("ngrok", position("authtoken")),
    ("net", position(r"net user", 1) + "(?![/*])"),
    # Stores of secrets, whatever the secret's name.
    ("secret secrets", rf"secrets? (?:set|create)\b.{{0,200}}?{option('-b', '--body', '--value')}"),
    ("put-parameter", option("--value")),
    ("user-secrets", position("user-secrets set", 1)),
    ("pulumi", position("config set(?=.{0,200} --secret)", 1)),
)

# Here the word is a pair, and the secret follows the sign: `user:secret`.
SECRET_AFTER = (
    ("curl", option("-u", "-U", "-E", "-[A-Za-z]{1,9}[uU]", "--user", "--cert"), ":"),
    ("http https xh miniserve", option("-a"), ":"),
    ("ab", option("-A", "-P"), ":"),
    ("smbclient rpcclient smbget smbcacls net", option("-U", "--user"), "%"),
    ("lftp", option("-u"), ","),
    ("curl", option("-b"), "="),
    ("secrets+set kv+put kv+patch", rf"{_WORD_START}(?=[\w.]{{1,99}}=[^@-])", "="),
    ("secret", option("--from-literal"), "="),
)
