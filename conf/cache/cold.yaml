# A new process builds the index from nothing and is asked at once.
index: cold
