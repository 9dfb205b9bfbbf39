"""The two tables of redaction: forms that hold a secret, and text that holds none.

In a form, § stands for the secret and ⏎ for a line end. Every value is made up.
"""


def table(lines):
    return [line.strip().replace("⏎", "\n") for line in lines.strip().splitlines()]


# Built from parts, so that no secret scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5p"
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))

# Each form must hide each of these.
VALUES = [
    "zq7",
    "hunter",
    "Qwerty",
    "correcthorsebattery",
    "740193",
    RANDOM,
    "Zq!7#w%^*x",
    "w/Q+z.8=",
]
# And these, where it has quotes around the secret.
QUOTED_VALUES = ["two words", "a;b&c|d,e=f", "(x)[y]{z}<w>", "$3cr3t$"]

FORMS = {
    "variables": table(r"""
        DB_PASSWORD_PROD=§
        DB_PASSWORD_APP_USER=§
        GITHUB_TOKEN_RO=§ gh pr list
        SECRET_KEY_BASE=§
        PASS=§
        export API_KEY=§ DEBUG=1
        export STRIPE_SECRET_EU_WEST_1='§'
        PGPASSWORD=§ psql
        MYSQL_PWD=§ ./backup
        SMTP_PASS_ACME="§"
        OPENAI_KEY=§
        db_password_replica=§
        docker run -e "POSTGRES_PASSWORD=§" -e A=b postgres
        $env:Api_Token = '§'
        : "${DB_PASSWORD:-§}"
        ENV DB_PASSWORD §
        setx API_TOKEN "§"
        java -Dspring.datasource.password=§ -jar app.jar
        //registry.example/:_authToken=§
        _auth=§
        github_token_acme=§
        API_KEYS=§
        DB_PASSWORD    §
    """),
    "connection strings": table(r"""
        Server=db;Uid=me;Pwd=§;
        Server=db;PassWord=§;User Id=me
        AccountName=a;AccountKey=§;EndpointSuffix=core
        host=db password=§ dbname=main
        mount -o username=me,password=§,vers=3 //nas /mnt
        https://example.com/cb?access_token=§&state=1
        User:me/Password:§
        Login(user=me, password=§)
    """),
    "settings": table(r"""
        password: §
        db:⏎  pass: §⏎  port: 5432
        client-key-data: §
        x-api-key: §
        token: § # for the tests
        Client_Secret: '§'
        password: |⏎  §⏎user: me
        aws_secret_access_key = §
        [client]⏎password = §⏎port = 3306
        psk="§"
        environment:⏎  PASS: §
        Your API key: §
        login with password: § was refused
        requirepass §
        <password>§</password>
        <add key="ApiKey" value="§" />
        <property name="db.password">§</property>
        <name>fs.secret.key</name>⏎<value>§</value>
    """),
    "JSON": table(r"""
        "SecretString": "§"
        {"auths":{"example.com":{"auth":"§"}}}
        {"user": "me", "password": "§", "n": 1}
        {'accessToken': '§'}
        {"X-Api-Key": ["§"]}
        {&quot;password&quot;:&quot;§&quot;}
        ?q=%7B%22password%22%3A%22§%22%7D
        {"SecretString": "§", "VersionId": "1"}
    """),
    "pairs": table(r"""
        {"name":"DB_PASSWORD","value":"§"}
        {"value": "§", "name": "API_TOKEN"}
        {⏎  "Key": "db-password",⏎  "Value": "§"⏎}
        {"Name": "/prod/db", "Type": "SecureString", "Value": "§"}
        {"name": "API_KEY", "type": "PLAINTEXT", "value": "§"}
        - name: DB_PASSWORD⏎  value: §⏎- name: PORT
        { name = "DB_PASSWORD", value = "§" }
        ParameterKey=DbPassword,ParameterValue=§ ParameterKey=Size
        variable "db_password" {⏎  description = "For the shop"⏎  default     = "§"⏎}
        deploy --name DB_PASSWORD --value §
    """),
    "literals in code": table(r"""
        const token = "§";
        password: str = '§'
        apiKey := "§"
        'password' => '§',
        os.environ["API_KEY"] = "§"
        os.getenv("DB_PASSWORD", "§")
        define('DB_PASSWORD', '§');
        source.setPassword("§");
        connect(user="me", password="§")
        curl_easy_setopt(curl, CURLOPT_PASSWORD, "§");
        if password == "§":
        #define WIFI_PASSWORD "§"
    """),
    "long options": table(r"""
        login --db-password § --verbose
        run --token § now
        deploy --api-key=§
        az storage blob list --account-key § -c logs
        keytool -list -storepass §
        Connect-Server -Password '§'
        aws secretsmanager put-secret-value --secret-string '§'
        ["run", "--password", "§"]
    """),
    "short options": table(r"""
        mysql -p§
        /usr/bin/mysqldump -u root -p'§' shop
        docker exec db mariadb -uroot -p§ -e 'select 1'
        mysql -h db \⏎  -p§ shop
        ["mysql", "-u", "root", "-p§"]
        MYSQL.EXE -p§
        sshpass -p § ssh -p 22 host
        sshpass -p'§' scp a b:
        docker login -p §
        podman login -u me -p "§" example.com
        ["docker", "login", "-p", "§"]
        az login --service-principal -u app -p § --tenant t
        helm registry login example.com -p §
        redis-cli -a §
        redis-cli -h db -p 6379 -a '§' ping
        mongosh -p § db
        sqlcmd -S db -U sa -P §
        ldapsearch -x -D cn=me -w §
        unzip -P § a.zip
        7z x -p§ a.7z
        ssh-keygen -t ed25519 -N '§'
        security unlock-keychain -p § build.keychain
        openssl enc -aes-256-cbc -k § -in a
        ldappasswd -s §
        security set-key-partition-list -k § build.keychain
        security import a.p12 -k build.keychain -P §
        snmpwalk -v 2c -c § router
        doctl account get -t §
        dotnet nuget push a.nupkg -k §
        npm publish --otp §
        pdftotext -upw § a.pdf
        git pull && some-tool -u me -p § sync
    """),
    "user and password": table(r"""
        curl -su a:§ https://example.com
        curl -ua:§ https://example.com
        curl --user=a:§ https://example.com
        curl -fsSL -u 'me@example.com:§' https://example.com
        curl -H 'A: b; c' https://example.com?a=1&b=2 -u me:"§"
        curl -d '{⏎}' \⏎ --proxy-user me:§
        $CURL --user=a:§
        curl -u §: https://example.com
        curl -b "session=§" https://example.com
        http -a me:§ example.com
        smbclient -U me%§ //nas/share
        ab -n 9 -A me:§ https://example.com/
        lftp -u me,§ example.com
    """),
    "positions": table(r"""
        aws configure set aws_secret_access_key §
        npm config set //registry.example/:_authToken §
        gh secret set N --body §
        gh secret set N -R a/b -b '§'
        az keyvault secret set --vault-name v --name n --value §
        kubectl create secret generic s --from-literal=db=§
        dotnet user-secrets set Db §
        openssl rsa -passin pass:§ -in a.pem
        -passout 'pass:§'
        htpasswd -bc users me §
        htpasswd -nbB me §
        mysqladmin -u root password §
        rabbitmqctl add_user me §
        mosquitto_passwd -b users me §
        wpa_passphrase home §
        grafana cli admin reset-admin-password §
        ngrok config add-authtoken §
        net user me § /add
        aws ssm put-parameter --name /db --value §
        pulumi config set db § --secret
        vault login §
        vault kv put secret/shop db=§
        fly secrets set MAIL=§
        git config --global github.token §
        ConvertTo-SecureString "§" -AsPlainText -Force
        redis-cli AUTH §
        nmcli dev wifi connect home password §
        echo § | docker login -u me --password-stdin
        echo '§' | sudo -S true
        gh auth login --with-token <<< "§"
    """),
    "SQL": table(r"""
        PASSWORD '§'
        create role me with login encrypted password '§';
        psql -c "ALTER USER me PASSWORD '§'"
        CREATE USER 'me'@'%' IDENTIFIED BY '§';
        alter user me identified with mysql_native_password by '§'
        ALTER USER me IDENTIFIED BY §;
        CREATE LOGIN me WITH PASSWORD = '§'
        SET PASSWORD = PASSWORD('§');
    """),
    "files of logins": table(r"""
        machine example.com login me password §
        machine example.com password § login me
        machine example.com⏎  login me⏎  password §⏎
        default login anonymous password §
        db.example.com:5432:shop:me:§
    """),
    "addresses": table(r"""
        postgres://me:§@db/main
        redis://:§@db
        https://me@example.com:§@example.com/a
        git clone https://x-access-token:§@example.com/a/b.git
        {"url":"amqp:\/\/me:§@queue"}
        me:§@tcp(db:3306)/shop
        sqlplus me/§@db
        https://s3.example/x?X-Amz-Signature=§&part=1
    """),
    "headers": table(r"""
        -H 'Authorization: Basic §' url
        authorization: bearer §
        {"Authorization": "Token §"}
        Authorization: §
        -H "PRIVATE-TOKEN: §"
        req.Header.Set("X-Api-Key", "§")
    """),
}

# What lies between « and » is the secret.
SHAPES = [
    f"{BEGIN}«\\n{RANDOM}\\nab==\\n»{END}",
    f"before\n«{RANDOM * 4}»\nafter",
    f"08:00:01 «{RANDOM * 4}»",
    *(f"using «{prefix}{RANDOM}»." for prefix in ("sk-ant-", "ghp_", "xoxb-", "AIza", "hvs.")),
    f'"a\\n«ghp_{RANDOM}»"',
    f"mail with «SG.{RANDOM}abcdef.{RANDOM * 3}»",
    f"https://example.com/bot123456789:«AA{RANDOM * 2}»/getMe",
    f"id «AKIA{RANDOM.upper()}» refused",
    f"got «eyJ{RANDOM}.{RANDOM}.{RANDOM}» back",
    f"cut off: «eyJ{RANDOM}.{RANDOM}»",
    f"https://hooks.slack.com/services/«T0/B0/{RANDOM}» ok",
    f"sent bearer «{RANDOM}» twice",
    f"key: «{RANDOM}»",
    "git push https://«hunter»@example.com/a/b.git",
    f"https://«{RANDOM}»:x-oauth-basic@example.com",
    "postgres://me:«p@ss»@db/main",
    "postgres://me:«12/ab»@db/main",
    "https://me:«a/b?c#d»@example.com/@scope/name",
    f"cut off: https://aws:«{RANDOM}»",
    '{"cookie": "«a=b; c=»", "n": "x"}',
    'Cookie: «a="b"; c="d"»\nnext',
    'Authorization: Digest «username="me", response="ab12"»',
    '{"password": "«two \\" words»", "n": 1}',
    "PASSWORD '«it''s»';",
    'password="«cut off»\nnext',
    "POSTGRES_PASSWORD: «password»",
    "password: «secret»",
    "wifi:\n  passphrase: «correct horse battery» # at home",
    f"root:$6$«salt${RANDOM * 2}»:19000",
    f"tls: «LS0tLS1CRUdJTiBSU0E{RANDOM}»",
    f"Authorization: «Acme» «{RANDOM}»",
    "PASSWORD=«=hunter» ./run",
    "redis-cli -a «-hun!ter» ping",
    "PASSWORD=«(hunter» ./run",
    "password = «SuperSecret»",
    "machine example.com login me password «value»",
    '"api_keys": ["«a1", "b2»"]',
    "PASSWORD=«Tiger(42)» ./run",
    "PASSWORD=«a&b;c,d» ./run",
    "PASSWORD='«$ecret»'",
    "password=«" + "long" * 500 + "» next",
]

HARMLESS = {
    "expressions": table(r"""
        token = request.headers.get("Authorization")
        api_key = os.environ["API_KEY"]
        const token = await getToken();
        const password = input;
        let secret = process.env.SECRET ?? "";
        self.password = password
        password = getpass("Password: ")
        token = new Token(kind)
        token, err := source.Token()
        token = tok
        token = -1
        authorization = new OAuth2Authorization();
        connect(⏎    password=db_password⏎)
        secret = prefix + suffix
        connect(user=user, password=password)
        Client(api_key=settings.api_key)
        Client(token=self.token, retries=3)
        login({ user, password: form.password })
        { accessToken: accessToken, }
        cookie = jar.get(name)
        url = "https://example.com/?token=" + token + "&page=2"
        print("password:", password, "is short")
        if password == other or token != last:
        $password = $_POST['password'];
        key = lambda row: row.key
        fields = ["password", "email"]
    """),
    "types": table(r"""
        password: str
        password: Optional[str] = None
        password: SecretStr
        def login(user: str, password: str | None = None) -> Token:
        token?: string;
        password: PasswordHash
        secret: &str,
        api_key: Option<String>,
        credentials: ClientCredentials
        Password string `json:"password"`
        password VARCHAR(255) NOT NULL,
    """),
    "references and placeholders": table(r"""
        PASSWORD=$DB_PASSWORD
        TOKEN="${GITHUB_TOKEN}"
        TOKEN=$(gh auth token)
        TOKEN=`cat file`
        sed -n '/password=.*/p' file
        : "${DB_PASSWORD:?is required}"
        token: ${{ secrets.GITHUB_TOKEN }}
        password: "{{ vault_password }}"
        password: !Ref DbPassword
        API_KEY=<your key>
        API_KEY=your-api-key
        password=********
        password=""
        log("password=%s", password)
        -H "Authorization: Bearer $TOKEN"
        {"Authorization": f"Bearer {token}"}
        mysql -p"$MYSQL_PASSWORD" shop
        curl -u "$USER:$PASS" https://example.com
        postgres://me:${PASSWORD}@db/main
        openssl pkcs12 -password "pass:$KEY_PASSWORD"
        openssl rsa -passin env:KEY_PASSWORD
        usage: deploy [--token TOKEN]
        - name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:
        ACCESS_TOKEN = "access_token"
    """),
    "other names": table(r"""
        max_tokens=4096 input_tokens: 1234567
        12 passed, bypass=true, first pass: done
        --- PASS: TestLogin (0.00s)
        PASS=12 FAIL=0
        PWD=/home/me OLDPWD=/tmp
        DB_PASSWORD_FILE=/run/secrets/db
        GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json
        TOKEN_URL=https://example.com/token
        password_min_length: 12
        SORT_KEY=name
        time_to_first_token=0.53 auth=ok
        GITHUB_TOKEN: present
        {"key": "colour", "value": "blue"}
        {"name": "PORT", "value": "5432"}, {"name": "PASSWORD", "valueFrom": "store"}
        author=me auth: none
        proxy_pass http://backend;
        secretName: tls-cert
    """),
    "commands": table(r"""
        mysql -u root -p shop
        mysql -P3306 shop && mkdir -pv out
        docker run --name mysql -p3306:3306 mysql
        docker run -u 1000:1000 -p 80:80 --user=app:staff nginx
        docker login --password-stdin example.com
        find /var/lib/mysql -print
        redis-cli -p 6379 ping
        ssh -p 22 host
        journalctl -u nginx -p err
        sort -u a:b
        gh secret list
        gh auth login -p ssh
        pytest tests/login -k login -p no:cacheprovider
        docker build --secret id=npm .
        kubectl config set-credentials me
        TOKEN= ./run
        git clone ssh://git@example.com/a/b.git
        grep -rn password src
        cat: /etc/passwd: Permission denied
    """),
    "prose": table(r"""
        ExpiredToken: The token has expired
        SyntaxError: Unexpected token: identifier
        Failed password for root from 10.0.0.1
        Invalid password: must have 8 characters
        Use --password to give one
        Password:⏎next line
        password required
        msg="password rotated"
        the bearer of bad news
        a host is identified by "its name"
        task-runner-with-a-long-name-2 uses sk-learn
        https://example.com:8443/a@b?page=2
        https://example.com/@me
        日本語 café 🙂
    """),
    "hashes": ["commit " + "0123456789abcdef" * 4, "0123456789abcdef" * 4],
}

EVERY_FORM = [form for forms in FORMS.values() for form in forms]
EVERY_HARMLESS = [text for texts in HARMLESS.values() for text in texts]
