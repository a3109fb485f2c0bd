import type { Metadata, Viewport } from "next";
import type { ReactNode } from "react";
import "./base.css";

export const metadata: Metadata = { title: "Threadkeep chat" };
export const viewport: Viewport = { colorScheme: "light dark", interactiveWidget: "resizes-content" };

export default function RootLayout({ children }: { children: ReactNode }): ReactNode {
  return (
    <html lang="en">
      <head>
        <link rel="icon" href="/icon.svg" />
      </head>
      <body>{children}</body>
    </html>
  );
}
