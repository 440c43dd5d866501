# A new process builds the index from nothing and is asked at once.
index: cold
prompt: conversation   # a provider's cache helps within a conversation; none: never
