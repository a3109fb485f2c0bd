import { chatResponse } from "threadkeep/ai-sdk";
import { agentFor, sessions } from "@/lib/agent";
import { currentUser } from "@/lib/auth";

export async function POST(request: Request): Promise<Response> {
  const owner = await currentUser();
  if (!owner) return new Response("Sign in first.", { status: 401 });
  const body = await request.json().catch(() => null);
  return chatResponse(sessions, { owner, chat: body?.id }, body, agentFor({ owner, chat: body?.id }));
}
