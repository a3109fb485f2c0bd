// Only types come from `langchain` itself. Before 1.0 it has no main entry, so an import would fail before the version check.
import type { MiddlewareError, ToolInvocationError } from "langchain";

type AgentError = MiddlewareError | ToolInvocationError;

export function isAgentError(error: unknown, brand: AgentError["~brand"]): error is AgentError {
  return error instanceof Error && Reflect.get(error, "~brand") === brand;
}
