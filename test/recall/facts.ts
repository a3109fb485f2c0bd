import type { MessageInput } from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";

type Say = (who: string, where: string, value: number) => string;
interface Language {
  people: string[];
  places: string[];
  /** For each topic: the fact, a question in other words, and chatter that shares its words. */
  topics: Array<[fact: Say, query: Say, chatter: Say]>;
}

const LANGUAGES: Record<string, Language> = {
  English: {
    people: "Marta Martin Jon Jonas Priya Oskar Ann Anna Lena Helena".split(" "),
    places: "Lisbon Leeds Osaka Oslo Perth Porto York Quito".split(" "),
    topics: [
      [
        (who, where, n) => `${who} said the locker code at the ${where} office was changed to ${n}.`,
        (who, where) => `what is ${who}'s code for lockers in ${where}?`,
        (who, where) => `${who} is flying to ${where} and asked what the weather is like.`,
      ],
      [
        (who, where, n) => `The ${where} warehouse invoiced ${who} for ${n} euros last spring.`,
        (who, where) => `how much was the invoice to ${who} from ${where}`,
        (who) => `How much of the invoice did ${who} pay? The warehouse code is unknown.`,
      ],
      [
        (who, where, n) => `Booked: ${who} sees the dentist in ${where}, room ${n}, on the first of March.`,
        (who, where) => `when is the ${where} dentist appointment booking for ${who}`,
        (who, where) => `${who} has no time for appointments while moving to ${where}.`,
      ],
    ],
  },
  Thai: {
    people: "สมชาย สมหญิง สมศักดิ์ วิชัย วิไล มานี มานะ ปิติ ชูใจ ณัฐพล".split(" "),
    places: "เชียงใหม่ เชียงราย ภูเก็ต ขอนแก่น นครปฐม นครพนม ระยอง ระนอง".split(" "),
    topics: [
      [
        (who, where, n) => `คุณ${who}แจ้งว่ารหัสตู้เก็บของที่สาขา${where}เปลี่ยนเป็น${n}แล้ว`,
        (who, where) => `ตู้ของ${who}ที่${where}ใช้รหัสอะไร`,
        (who, where) => `${who}จะไปเที่ยวที่${where}และถามว่าต้องใช้อะไรบ้าง`,
      ],
      [
        (who, where, n) => `ค่าเช่าโกดังใน${where}ที่${who}ดูแลอยู่คือเดือนละ${n}บาท`,
        (who, where) => `${who}เช่าโกดัง${where}ราคาเท่าไร`,
        (who) => `${who}ถามว่าตู้เย็นกับค่าเช่ารถราคาเท่าไร`,
      ],
      [
        (who, where, n) => `จองหมอฟันให้${who}ไว้ที่${where}ห้อง${n}วันที่หนึ่งมีนาคม`,
        (who, where) => `${who}มีนัดกับหมอฟัน${where}เมื่อไร`,
        (who, where) => `${who}ไม่ว่างมาตามนัดเพราะกำลังย้ายบ้านไป${where}`,
      ],
    ],
  },
  Chinese: {
    people: "王伟 王薇 李娜 李楠 张敏 张明 陈静 陈晶 欧阳锋 刘洋".split(" "),
    places: "南京 南宁 北京 北海 广州 杭州 西安 西宁".split(" "),
    topics: [
      [
        (who, where, n) => `${who}说${where}办公室的储物柜密码已经改成${n}了。`,
        (who, where) => `${where}那边${who}的柜子密码是多少`,
        (who, where) => `${who}下周要去${where}出差，问那边的气温是多少。`,
      ],
      [
        (who, where, n) => `由${who}负责的${where}仓库每月租金为${n}元。`,
        (who, where) => `${who}在${where}租仓库花多少钱`,
        (who) => `${who}问买柜子要花多少钱，仓库里还有没有。`,
      ],
      [
        (who, where, n) => `已经给${who}约好三月一日在${where}看牙医，诊室${n}。`,
        (who, where) => `${who}什么时候去${where}的牙医那里`,
        (who, where) => `${who}正在搬家去${where}，暂时没有空。`,
      ],
    ],
  },
};

export function seeded(seed: number): (below: number) => number {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** Every person, place and topic has a fact, so each fact has look-alikes that differ from it in one word. */
export function corpus(seed: number) {
  const random = seeded(seed);
  const all = Object.entries(LANGUAGES).flatMap(([language, { people, places, topics }]) =>
    people.flatMap((who) =>
      places.flatMap((where) =>
        topics.map(([fact, query, chatter]) => ({
          language,
          text: fact(who, where, 1000 + random(9000)),
          query: query(who, where, 0),
          chatter: chatter(who, where, 0),
          order: random(1e9),
        })),
      ),
    ),
  );
  return all.sort((a, b) => a.order - b.order);
}

/** The text as a user's words, an answer, or the middle of a tool's result. The last message holds it. */
export function planted(text: string, kind: number): { messages: MessageInput[]; stored: string } {
  if (kind < 2) return { messages: [{ role: kind === 0 ? "user" : "assistant", content: text }], stored: text };
  const call = toolCall("read");
  const stored = `${"status ok\n".repeat(30)}${text}\n${"status ok\n".repeat(30)}`;
  return { messages: [toolCallAnswer(call), { role: "toolResult", toolCallId: call.id, content: stored }], stored };
}
