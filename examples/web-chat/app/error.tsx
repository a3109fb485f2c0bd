"use client";

import type { ReactNode } from "react";

export default function ErrorPage(): ReactNode {
  return (
    <main className="sign-in">
      <h1>Something went wrong</h1>
      <p>The server could not be reached, or it failed. Its log has the cause.</p>
      <button type="button" className="primary" onClick={() => location.reload()}>
        Reload
      </button>
    </main>
  );
}
