// The peers are installed apart from our dependencies, so the type check cannot see them.
declare module "@earendil-works/*";
