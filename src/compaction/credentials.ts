import { SECRETLINT_SHAPES } from "./key-shapes.js";

const REDACTED = "[redacted]";

// Every pattern starts at a literal or at the start of a word and has bounded repeats, so time stays linear.
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|$)/g;
/** What secretlint lacks: other issuers, and keys that were cut short or are of another length. */
const OTHER_SHAPES = [
  /(?:sk|gsk|xai|pplx|glpat|xox[a-z]|xapp|GOCSPX)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{16,4096}/,
  /(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss))_\w{8,4096}/,
  /(?:hf|npm|r8|dop_v1)_[A-Za-z\d]{24,4096}/,
  /(?:AIza|ya29\.|SG\.|pypi-Ag)[\w.-]{28,4096}/,
  /A[KS]IA[A-Z\d]{16}/,
  /eyJ[\w-]{8,2048}\.[\w-]{2,16384}(?:\.[\w-]{0,4096}){1,3}/,
  /(?:bot)?\d{8,11}:AA[\w-]{30,40}/,
];
const KEY_SHAPES = [...OTHER_SHAPES.map((shape) => shape.source), ...SECRETLINT_SHAPES];
/** In JSON, a key may follow the letter of an escaped line break. */
const KNOWN_KEY = new RegExp(`(?:(?<![\\w-])|(?<=\\\\[nrt]))(?:${KEY_SHAPES.join("|")})`, "g");
const AUTH_SCHEME = /\b(bearer|basic|authorization["']?: {0,3}["']?token) {1,3}([\w.~+/=-]{6,8192})/gi;
const CURL_USER = /((?:^|\s)(?:-u|--user)[ =]["']?[\w.@-]{1,64}:)(?!\d{1,5}\s)[^\s"']{1,256}/g;
/** Commands whose option for a password means something else, such as a port, to other commands. */
const PASSWORD_OPTION =
  /(\b(?:(?:mysql\w{0,8}|mariadb(?:-\w{1,8})?)\b[^\n|;&]{0,200}? -p|(?:sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az) login)\b[^\n|;&]{0,200}? -p ?|redis-cli\b[^\n|;&]{0,200}? -a |sqlcmd\b[^\n|;&]{0,200}? -P ?)|--pass(?:word)? (?!-))(?:'[^'\n]{1,256}'|"[^"\n]{1,256}"|[^\s"'`]{1,256})/g;
const SQL_PASSWORD = /(\b(?:identified (?:with \w{1,40} )?by|password) )'[^'\n]{1,256}'/gi;
const COOKIES =
  /(\bcookie\\?["']?: {0,3}\\?["']?|--cookie[ =]["']?)[\w.-]{1,128}=[^\s;"']{0,4096}(?:; ?[\w.-]{1,128}=[^\s;"']{0,4096}){0,64}/gi;

const USERINFO = /(?<=:\/\/)(?:[\w.%+~-]{0,256}:(?!\d{1,5}[/?,;)])[!#-;=?-~]{1,256}|[\w.%+~-]{1,256})@(?=[\w[])/g;
const WEBHOOK = /(hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/[\w/-]{1,256}/g;
const SECRET_PARAMETER =
  /[?&#](?:[\w.-]{0,40}(?:token|secret|passw(?:or)?d|signature|credential|(?:api|access|subscription)[_-]?key)|key(?==[\w%+/-]{0,64}(?:[a-z\d]{12}|[\w-]{24}))|sig|pwd|pass|auth|jwt|code(?==[\w%/.-]{16}))=[\w.~%+/=:!*$@-]{1,8192}/
    .source;
const SECRET_PARAMETERS = new RegExp(`(?:${SECRET_PARAMETER}){1,32}(&?)`, "gi");

const PASSWORD_LABEL =
  /pass(?:word|wd|phrase|code|wort)|kennwort|contraseña|mot de passe|senha|wachtwoord|hasło|şifre|пароль|mật khẩu|密码|密碼|パスワード|비밀번호|รหัสผ่าน|كلمة المرور|पासवर्ड/;
const SECRET_LABEL =
  /secret(?:[_-]?(?:string|binary|value|text|key[_-]?base))?|(?<!(?:page|continuation|sync)[_-]?)token|(?:api|access|private|secret|account|signing|encryption|license)[ _-]?key|(?:app|auth|client|deploy|hmac|jwt|master|recovery|service|session|shared|ssh|subscription|webhook|wifi)_key|(?:security|verification|recovery|backup|2fa|one-time) code|credentials?|(?<![a-z])(?:pwd?|pin(?: code)?|cvv|cvc|otp|cookie)|(?<!issue|project|primary|foreign|sort|partition|cache|idempotency|object|s3|public|routing)(?<anyKey>_key)|(?<!boarding|day|season|rail|bus|ski|guest|first|second)_pass|_auth|密钥|令牌|токен/;
/** The value is in an element, or in the field after the name: `<password>…`, `"name": "DB_PASSWORD", "value": …`. */
const STRUCTURE =
  /(?<=<[\w:.-]{1,60})(?: [^<>\n]{1,80})?>(?=(?<element>[^<\n]{1,512})<\/)|\\?["']?,?\s{1,40}\\?["']?(?:parameter)?value\\?["']? ?[:=] ?|\\?["'],\\?["'](?:parameter)?value\\?["']:/;
const LINK =
  /\\?["'*]{0,2} {0,3}(?<sign>:=|=>|[:=：])\*{0,2}\s{0,8}|(?<verb>(?: (?:for|of|to|on)(?: [\w.@-]{1,40}){1,4}?)? (?:is|was|to|ist|lautet|est|es|é|là|[-—])(?: now)?:? {1,3}| ?(?:是|为|は|는|คือ)[:：]? ?)| {1,3}|(?<=[^ -~])/;
const VALUE = /"(?:[^"\\\n]|\\.){1,4096}"|\\?"[^"\n]{1,512}"|'[^'\n]{1,512}'|`[^`\n]{1,512}`|[!-~À-ɏЀ-ӿ]{1,4096}/;
const LABELLED = new RegExp(
  `(?:(?<password>${PASSWORD_LABEL.source})|${SECRET_LABEL.source})(?:(?<structure>${STRUCTURE.source})|${LINK.source})(?=(?<value>${VALUE.source}))`,
  "gi",
);
/** The value comes first: "hunter2 is my password", "use hunter2 as the password". */
const NAMED_AFTERWARDS =
  /(?<![!-~])[!-~]{4,256}(?= (?:is|was|as) (?:my|our|the|your|his|her|their) (?:[\w-]{1,20} ){0,2}(?:pass(?:word|code|phrase)|pin|api key)(?: (?:for|to|on|and|now)\b|[^\w -]|$))/gi;
/** These are several words, up to the end of the clause. */
const PHRASE =
  /(\b(?:pass ?phrase|(?:seed|recovery|mnemonic) phrase)(?: is:?|:) {1,3})(?!(?:not|in|on|an?|the|too|still|stored|required) )[a-z]{2,20}(?: [a-z]{2,20}){2,23}/gi;
/** What follows "the password is" in a remark about a password. */
const REMARK =
  /^(?:["'`]?\[redacted|(?:not|no|in|on|an?|the|my|your|too|still|be|wrong|incorrect|invalid|required|missing|expired|stored|set|bearer|string|null|true|false)\W?$)/i;

/** The text without its keys, tokens and passwords. A URL loses only its userinfo and its secret parameters. */
export function redactCredentials(text: string): string {
  return redactLabelled(
    text
      .replace(PRIVATE_KEY, REDACTED)
      .replace(USERINFO, (userinfo) => (userinfo === "git@" ? userinfo : ""))
      .replace(WEBHOOK, "$1")
      .replace(SECRET_PARAMETERS, (secrets, more) => (more ? secrets.charAt(0) : ""))
      .replace(KNOWN_KEY, REDACTED)
      .replace(AUTH_SCHEME, (all, scheme, value) => (looksRandom(value) ? `${scheme} ${REDACTED}` : all))
      .replace(CURL_USER, `$1${REDACTED}`)
      .replace(PASSWORD_OPTION, `$1${REDACTED}`)
      .replace(SQL_PASSWORD, `$1${REDACTED}`)
      .replace(COOKIES, `$1${REDACTED}`)
      .replace(PHRASE, `$1${REDACTED}`)
      .replace(NAMED_AFTERWARDS, (value) => (looksRandom(value) ? REDACTED : value)),
  );
}

function looksRandom(value: string): boolean {
  return value.length >= 3 && /\d|[a-z][A-Z].{0,8}[a-z][A-Z]|[a-z]{20}/.test(value);
}

/** Most things called a key name a record. A secret is longer than a reference, or mixes cases and digits. */
function looksGenerated(value: string): boolean {
  return (value.match(/[A-Za-z\d+/]{8,}/g) ?? []).some(
    (run) => looksRandom(run) && (run.length >= 16 || (/[a-z]\d*[A-Z]/.test(run) && /\d/.test(run))),
  );
}

function redactLabelled(text: string): string {
  let result = "";
  let done = 0;
  LABELLED.lastIndex = 0;
  for (let match = LABELLED.exec(text); match; match = LABELLED.exec(text)) {
    const { password, anyKey, structure, sign, verb, element, value: next = "" } = match.groups ?? {};
    const value = element ?? next;
    if (anyKey && !looksGenerated(value)) continue;
    if (REMARK.test(value) || !(structure || sign || (password && verb) || looksRandom(value))) continue;
    result += text.slice(done, LABELLED.lastIndex) + REDACTED + (/[.,;]$/.exec(value)?.[0] ?? "");
    done = LABELLED.lastIndex + value.length;
    LABELLED.lastIndex = done;
  }
  return result + text.slice(done);
}
