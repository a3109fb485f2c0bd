import { redirect } from "next/navigation";
import { requireUser } from "@/lib/auth";

/** A new chat is only a new id. Nothing is stored until its first message. */
export default async function NewChatPage(): Promise<never> {
  await requireUser();
  redirect(`/chat/${crypto.randomUUID()}`);
}
