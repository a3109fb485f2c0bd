// Model-written. Each request mentions a fact in passing, and each long answer holds one detail among its generalities.

export const TOPICS = [
  {
    topic: "running",
    request: "I finished my first race in 58 minutes. Can you plan some training for me?",
    ofUser: "What was my time in the first race?",
    words: ["race", "training", "pace", "time"],
    detail: "For sore shins, roll a frozen bottle under the calf for ten minutes.",
    ofAnswer: "What did you suggest for sore shins?",
  },
  {
    topic: "baking",
    request: "I bought rye flour at Hollin Mill. How do I start a sourdough?",
    ofUser: "Where did I buy my flour?",
    words: ["flour", "dough", "buying", "oven"],
    detail: "A grey liquid on the starter means that it is hungry, so feed it twice a day.",
    ofAnswer: "You told me what grey liquid means. What was it?",
  },
  {
    topic: "moving",
    request: "My new rent is 940 euros. Help me make a monthly budget.",
    ofUser: "How much rent do I pay?",
    words: ["rent", "budget", "paying", "savings"],
    detail: "Keep the deposit in a separate account at Nordbank.",
    ofAnswer: "Remind me which account you recommended for the deposit",
  },
  {
    topic: "music",
    request: "I practise the cello for forty minutes a day. Which pieces come next?",
    ofUser: "How long do I practise the cello?",
    words: ["cello", "practice", "bow", "scales"],
    detail: "The Breval sonata is the usual first recital piece.",
    ofAnswer: "Which sonata did you name for a recital?",
  },
  {
    topic: "gardening",
    request: "I planted nine tomato seedlings on the balcony. Explain how to water them.",
    ofUser: "How many tomato seedlings have I planted?",
    words: ["tomato", "seedlings", "planting", "water"],
    detail: "Crushed eggshell will not cure blossom rot, but even watering will.",
    ofAnswer: "What did you say about eggshell?",
  },
  {
    topic: "travel",
    request: "My flight to Tbilisi leaves from Gdansk. What should I pack?",
    ofUser: "Which airport does my flight leave from?",
    words: ["flight", "airport", "leaving", "luggage"],
    detail: "Sockets there take a type F adapter.",
    ofAnswer: "What adapter did you mention?",
  },
];

/** About 3,000 characters that dwell on the topic's words, with the detail in the sixth paragraph. */
export function longAnswer({ topic, words, detail }: (typeof TOPICS)[number]): string {
  return Array.from({ length: 9 }, (_, index) => {
    const [one, other] = [words[index % 4], words[(index + 1) % 4]];
    const advice = `${index + 1}. **Think about ${one}.** In ${topic}, ${one} matters more than most beginners expect, and it is closely tied to ${other}. Set a modest goal for ${one}, write down what happens, and review it regularly. Small, steady changes to ${other} work better than a large effort now and then.`;
    return index === 5 ? `${advice} ${detail}` : advice;
  }).join("\n\n");
}
