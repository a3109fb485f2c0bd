import type { ReactNode } from "react";
import { USER_NAME } from "@/lib/auth";
import { signIn } from "./actions";

export default function SignInPage(): ReactNode {
  return (
    <main className="sign-in">
      <h1>Threadkeep chat</h1>
      <p className="warning">
        <strong>This sign-in is a stub.</strong> There is no password, so anyone can use any name. Replace{" "}
        <code>lib/auth.ts</code> before you deploy.
      </p>
      <form action={signIn}>
        <label htmlFor="name">User name</label>
        <input
          id="name"
          name="name"
          required
          pattern={USER_NAME.source}
          autoCapitalize="none"
          aria-describedby="rule"
        />
        <small id="rule">Up to 32 small letters, digits and underscores. Each name has its own chats.</small>
        <button type="submit" className="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
