"use server";

import { cookies } from "next/headers";
import { redirect } from "next/navigation";
import { USER_COOKIE } from "@/lib/auth";

export async function signIn(form: FormData): Promise<void> {
  (await cookies()).set(USER_COOKIE, String(form.get("name")), { httpOnly: true, sameSite: "lax" });
  redirect("/");
}

export async function signOut(): Promise<void> {
  (await cookies()).delete(USER_COOKIE);
  redirect("/sign-in");
}
