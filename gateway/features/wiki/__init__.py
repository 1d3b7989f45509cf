"""The firm's wiki: Markdown pages whose place is their scope."""
