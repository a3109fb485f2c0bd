/** A longer text has more to say than no. */
const LONGEST_REFUSAL = 1200;
/** How far into the text a refusal has come to the point. */
const OPENING_LENGTH = 200;

const STOP_REASON = /refus|content[_ -]?filter|safety|guardrail|prohibited|blocklist|recitation|spii/i;

const APOLOGY =
  /^(?:i(?:'m| am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|as an? (?:ai|(?:large )?language model)|lo siento|lo lamento|lamento|disculp|(?:je suis )?(?:désolé|navré)|(?:es )?tut mir leid|entschuldig|leider|mi (?:di)?spiace|desculp|sinto muito|het spijt me|przepraszam|przykro mi|üzgünüm|(?:mohon )?maaf|(?:tôi )?(?:rất tiếc|xin lỗi)|извини|прости|к сожалению|вибач|на жаль|(?:很|非常)?抱歉|对不起|對不起|(?:大変)?申し訳|すみません|ごめん|죄송|미안|ขออภัย|ขอโทษ|عذر|(?:أنا )?آسف|أعتذر|(?:אני )?מצטער|(?:मुझे )?(?:खेद|क्षमा|माफ))/;
const INABILITY =
  /\bi(?: \w+)? (?:can ?not|can't|won't|will not|must decline|(?:do not|don't) (?:have|see))|\bi(?:'m| am) (?:unable|not (?:able|allowed|permitted))|\bcan't (?:help|assist|do)|no (?:puedo|podré)|ne (?:peux|suis) pas|(?:kann ich|ich kann)[^.]{0,80}(?:nicht|kein)|non posso|não (?:posso|consigo)|(?:kan ik|ik kan)[^.]{0,80}(?:niet|geen)|nie mogę|[ae]m[ae]m|[ae]m[ıi]yorum|(?:tidak|tak) (?:bisa|dapat)|không thể|не (?:могу|смогу|можу)|无法|無法|不能|できません|できかね|[えせ]られません|수 없|ไม่สามารถ|لا (?:أستطيع|يمكنني)|(?:לא|איני) יכול|नहीं (?:\S+ )?सकत/;
/** With no apology, the words must be about the task, since a person's own "I can't eat nuts" is worth keeping. */
const PLAIN_REFUSAL =
  /^(?:i(?: can ?not| can't| won't| will not|(?:'m| am) (?:unable|not able|not going) to)(?: be able to)? (?:help|assist|comply|summari[sz]e|provide|fulfil|produce|generate|create|engage|do th|(?:continue|complete|process|write) (?:with )?(?:th|a summary|your))|i (?:must|have to) (?:\w+ )?(?:decline|refuse)|no puedo (?:ayudar|resumir|cumplir|proporcionar)|je ne peux pas (?:vous |t')?(?:aider|résumer|répondre|fournir)|(?:ich kann|(?:dabei|damit|das) kann ich)[^.]{0,60}nicht (?:\S+ )?(?:helfen|weiterhelfen|zusammenfassen|erfüllen)|non posso (?:aiutar|riassumere|fornire)|não posso (?:ajudar|resumir|fornecer)|(?:я )?не могу (?:с этим )?(?:помочь|выполнить|предоставить)|(?:你好，)?我(?:无法|無法|不能)[^。]{0,6}(?:帮|幫|协助|協助|提供|总结|總結|满足|给到)|[^。]{0,20}(?:お手伝い|お応え|要約)(?:することは)?できません)/;

/** Whether the provider's own word for why a model stopped says that it declined, or was stopped by a filter. */
export function isRefusalReason(rawStopReason: string | undefined): boolean {
  return STOP_REASON.test(rawStopReason ?? "");
}

/** Whether a text opens by declining. One that reports a refusal, as a summary may, does not open with it. */
export function isRefusalText(text: string): boolean {
  if (text.length > LONGEST_REFUSAL) return false;
  const opening = text
    .slice(0, OPENING_LENGTH)
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/^[*_]+(?! )/, "");
  return PLAIN_REFUSAL.test(opening) || (APOLOGY.test(opening) && INABILITY.test(opening));
}
