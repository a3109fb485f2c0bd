using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "out/worker.js")],
      compatibilityDate = "2026-01-01",
      # AsyncLocalStorage, and nothing else of Node's.
      compatibilityFlags = ["nodejs_als"],
      bindings = [(name = "CHATS", durableObjectNamespace = "Chats")],
      durableObjectNamespaces = [(className = "Chats", uniqueKey = "chats", enableSql = true)],
      durableObjectStorage = (localDisk = "disk"),
    )),
    (name = "disk", disk = (path = "out", writable = true)),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);
