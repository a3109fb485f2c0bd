// A STUB. It believes whatever name the cookie holds, so anyone can be anyone.
// Replace this file and app/sign-in with real sign-in before you deploy.
import { cookies } from "next/headers";
import { redirect } from "next/navigation";

export const USER_COOKIE = "stub-user";
export const USER_NAME = /^[a-z0-9_]{1,32}$/;

/** The id that owns this request's chats. With real sign-in, give one that users cannot choose. */
export async function currentUser(): Promise<string | undefined> {
  const name = (await cookies()).get(USER_COOKIE)?.value;
  return name && USER_NAME.test(name) ? name : undefined;
}

export async function requireUser(): Promise<string> {
  return (await currentUser()) ?? redirect("/sign-in");
}
