/** What the storage uses of a `pg.PoolClient`. */
export interface PostgresClient {
  /** Without values, the text may hold several statements, which give an array of results. */
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] } | Array<{ rows: unknown[] }>>;
  /** With `true`, the connection is closed rather than used again. */
  release(destroy?: boolean): void;
  on?(event: "error", listener: () => void): unknown;
  off?(event: "error", listener: () => void): unknown;
}

/** What the storage uses of a `pg.Pool`. */
export interface PostgresPool {
  connect(): Promise<PostgresClient>;
  on?(event: "error", listener: () => void): unknown;
  on?(event: "connect", listener: (client: PostgresClient) => void): unknown;
}
