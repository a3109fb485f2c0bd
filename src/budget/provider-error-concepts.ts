// The ideas that provider errors are made of, as they appear in an `ErrorReading`: lower case, identifiers split into words.

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join("|"));
}

export const EXCESS = anyOf(
  /exceed|surpass|(?:insufficient|not enough) (?:context|room|space)|too (?:long|lengthy|large|big|many|much)|(?:long|larg|bigg|great|high)er than|more than|overflow|overlong|oversize/,
  /(?:\bover|above|beyond|past|outside) (?:the|this|its|max|limit)|(?:not|nt|unable to) fit|out of (?:room|context|space)/,
  /\bis full|(?:limit|max\w*|window|length) (?:\w+ ){0,2}reached|(?:reached|hit) (?:\w+ ){0,3}(?:limit|max|context)/,
  /at most|up to \d|maximum of|(?:less|fewer) than|must be (?:<|below|under)|\d(?: tokens)? ?> ?\d|range of .{0,30}should be/,
  /(?:reduce|shorten|decrease) (?:\w+ ){0,4}(?:messages?|prompt|input|context|conversation)/,
  /超[过過出长長限え]|[过過太][长長大多]|長すぎ|大きすぎ|多すぎ|초과|너무 (?:깁|길|큽|많)|превы[шс]|слишком (?:длин|больш|мног|велик)/,
  /zu (?:lang|groß|viele)|überschr|dépass|trop (?:long|grand|de)|exced|\bsupera|demasiad|muito (?:long|grand)|troppo|vượt quá|quá dài/,
);

/** Units and names that only the context window has. */
export const WINDOW = anyOf(
  /\btokens\b|token (?:count|limit|length)|context|\bn ctx|(?:sequence|seq|model) len/,
  /上下文|トークン|コンテキスト|토큰|컨텍스트|токен|контекст|kontext|contesto|jetons|ngữ cảnh/,
);

export const INPUT = anyOf(
  /prompt|\binputs?\b|\bmessages?\b|conversation|history|\bchat is|\btext\b/,
  /输入|輸入|提示|对话|對話|消息|入力|プロンプト|입력|프롬프트|промпт|запрос|сообщени|eingabe|nachricht|entrée|entrada|mensaje|đầu vào/,
);

export const OUTPUT = anyOf(
  /\bmax(?:imum)? (?:new|output|completion|gen) (?:tokens|len)|\bmax tokens|maximum tokens you|num predict/,
  /\boutput|\bcompletion\b|budget tokens|输出|輸出|出力|출력/,
);

export const PAYLOAD = anyOf(
  /\bbytes?\b|[\d ][kmg]i?b\b|payload|\bbody\b|entity|request (?:size|(?:is )?too (?:large|big))|maximum size|content-length/,
  /\bimages?\b|\bmedia\b|pixels|\bpdf\b|documents|attachment|file size|string too long|received message larger/,
  /请求体|請求體|图片|圖片|画像|이미지|изображени/,
);

/** A limit on something that a shorter history would still contain, or that is no size at all. */
export const OTHER_LIMIT = anyOf(
  /(?:[. ]id|name|description|\btools|\bstop|metadata\S*|schema|\bkey|\buser):? (?:string |array |is )?(?:too long|exceeds|must)/,
  /too (?:small|short|few)|(?:less|fewer) than the min|(?:match|against|violates) (?:the |its )?(?:json )?schema/,
  /cache control|call stack|temperature|top [pk]\b|(?:number of|too many) (?:tools|functions|retries)|retries exceeded/,
);

/** A size in units that no window is measured in. */
export const OTHER_UNIT =
  /\d ?(?:characters?|chars?|items?|elements?|entries|properties)\b|\b(?:array|list) (?:is )?too long/;

/** The error opens with the path of a field that holds no history, or is about a header. */
export const OTHER_FIELD = anyOf(
  /^(?:\d{3} )?(?:body\.)?(?:system(?: instruction)?|instructions|tools|tool config|metadata|stop(?: sequences)?|betas?|stream(?: options)?|service tier|mcp servers|(?:output|generation|inference) config|output format|context management|thinking|safety settings)(?:[.[][^:]{0,120})?:/,
  /(?:beta|version|http|request) headers?\b|invalid beta flag|(?:adaptive|extended) thinking is not supported/,
);

export const THINKING = anyOf(
  /thinking\W{1,2}(?:block|signature|content)|redacted thinking|(?:signature|block)\b[^.]{0,60}\bthinking/,
);

export const RATE = anyOf(
  /rate.?limit|throttl|too many requests|\b[tr]p[mdh]\b|(?:\bper[ -]|tokens ?\/ ?)(?:sec|min|hour|day|week|month)|concurren/,
  /\bthis (?:hour|week|month)|\btoday\b|for (?:this|your) (?:api key|account|organi[sz]ation)/,
  /quota|usage limit|resource.{0,10}exhausted|\b(?:hourly|daily|weekly|monthly)\b|please wait|slow down|(?:retry|try again) (?:in|after) \d/,
  /速率|频率|頻率|并发|限流|配额|每分|每天|レート|毎分|분당|속도 제한|в минуту|квот|pro minute|par minute|por minuto|cuota|kontingent/,
);

export const BILLING =
  /billing|\bcredits?\b|\bbalance\b|payment|insufficient (?:quota|funds)|spend|afford|余额|餘額|欠费|残高|잔액|баланс/;

export const OUTAGE = anyOf(
  /timed? ?out|timedout|deadline|(?:took|taking|takes) too long|超时|超時|タイムアウト|시간 초과|繁忙/,
  /overloaded|unavailable|at capacity|bad gateway|server error|internal error|\bapi error$/,
  /connection (?:error|reset|refused|closed)|network error|fetch failed|socket|\beconn|enotfound|eai again|epipe|^terminated/,
);

/** Names the window beyond doubt, whatever advice about plans and billing follows. */
export const NAMED_WINDOW = /context (?:length|window|size)/;
export const BYTE_UNIT = /\d ?(?:[kmg]i?b|bytes)\b/;

export const WINDOW_CODE =
  /context (?:length|window|size) (?:exceeded|overflow)|exceed context|tokens limit reached|prompt too long/;
export const PAYLOAD_CODE = /(?:request|payload|entity|image) too large/;

/** Servers that set the answer's room to window minus prompt complain that it is negative. */
export const NO_ROOM_LEFT = /max (?:new |completion )?tokens[^.]{0,60}(?:got|was|is) -\d/;
