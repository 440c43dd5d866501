-- The public views. They read pins (a cell as one run names it) and the tables of rows.

CREATE MACRO failed(status) AS status IN ('error', 'timeout', 'parse_failure');

CREATE VIEW cells AS
SELECT
    * EXCLUDE (position, overrides, is_oracle),
    -- With k covering most of the corpus, any arm finds the gold.
    k * 2 > corpus_documents AND corpus_documents > 0 AND task NOT IN ('calls', 'scenario') AS trivial,
    overrides,
    position
FROM pins
ORDER BY run, position;

-- Long rows of scores as a column for each metric.
CREATE MACRO wide(source) AS TABLE
SELECT
    cell,
    item,
    max(value) FILTER (metric = 'acc_at_1') AS acc_at_1,
    max(value) FILTER (metric = 'acc_at_5') AS acc_at_5,
    max(value) FILTER (metric = 'acc_at_10') AS acc_at_10,
    max(value) FILTER (metric = 'recall_at_5') AS recall_at_5,
    max(value) FILTER (metric = 'recall_at_10') AS recall_at_10,
    max(value) FILTER (metric = 'precision_at_5') AS precision_at_5,
    max(value) FILTER (metric = 'precision_at_10') AS precision_at_10,
    max(value) FILTER (metric = 'mrr') AS mrr,
    max(value) FILTER (metric = 'ndcg_at_10') AS ndcg_at_10,
    max(value) FILTER (metric = 'coverage') AS coverage,
    max(value) FILTER (metric = 'evidence') AS evidence,
    max(value) FILTER (metric = 'evidence_at_500') AS evidence_at_500,
    max(value) FILTER (metric = 'evidence_at_1000') AS evidence_at_1000,
    max(value) FILTER (metric = 'evidence_at_2000') AS evidence_at_2000,
    max(value) FILTER (metric = 'evidence_at_4000') AS evidence_at_4000,
    max(value) FILTER (metric = 'evidence_at_8000') AS evidence_at_8000,
    max(value) FILTER (metric = 'tokens_to_evidence') AS tokens_to_evidence,
    max(value) FILTER (metric = 'context_tokens') AS context_tokens,
    max(value) FILTER (metric = 'query_tokens') AS query_tokens,
    max(value) FILTER (metric = 'truncated') AS truncated,
    max(value) FILTER (metric = 'latency_ms') AS latency_ms,
    max(value) FILTER (metric = 'render_ms') AS render_ms,
    max(value) FILTER (metric = 'recall') AS recall,
    max(value) FILTER (metric = 'precision') AS "precision",
    max(value) FILTER (metric = 'f1') AS f1,
    max(value) FILTER (metric = 'abstained') AS abstained,
    max(value) FILTER (metric = 'update_ms') AS update_ms,
    max(value) FILTER (metric = 'queryable_ms') AS queryable_ms,
    max(value) FILTER (metric = 'timed_out') AS timed_out,
    max(value) FILTER (metric = 'stale') AS stale,
    max(value) FILTER (metric = 'argument_tokens') AS argument_tokens,
    max(value) FILTER (metric = 'reply_tokens') AS reply_tokens,
    max(value) FILTER (metric = 'own_tokens') AS own_tokens,
    max(value) FILTER (metric = 'success') AS success,
    max(value) FILTER (metric = 'attribution') AS attribution,
    max(value) FILTER (metric = 'adopted') AS adopted,
    max(value) FILTER (metric = 'malformed') AS malformed,
    max(value) FILTER (metric = 'tool_calls') AS tool_calls,
    max(value) FILTER (metric = 'requests') AS requests,
    max(value) FILTER (metric = 'first_request_tokens') AS first_request_tokens,
    max(value) FILTER (metric = 'est_tokens') AS est_tokens,
    max(value) FILTER (metric = 'billed_tokens') AS billed_tokens,
    max(value) FILTER (metric = 'tool_accuracy') AS tool_accuracy,
    max(value) FILTER (metric = 'answer_accuracy') AS answer_accuracy,
    max(value) FILTER (metric = 'hallucinated') AS hallucinated,
    max(value) FILTER (metric = 'memory_tokens') AS memory_tokens,
    max(value) FILTER (metric = 'memory_ms') AS memory_ms,
    max(value) FILTER (metric = 'episode_recalled') AS episode_recalled,
    max(value) FILTER (metric = 'hint_injected') AS hint_injected,
    max(value) FILTER (metric = 'decoy_ranked') AS decoy_ranked,
    max(value) FILTER (metric = 'decoy_injected') AS decoy_injected,
    max(value) FILTER (metric = 'leaked') AS leaked,
    max(value) FILTER (metric = 'revoked') AS revoked,
    max(value) FILTER (metric = 'survival') AS survival,
    max(value) FILTER (metric = 'last_turn_tokens') AS last_turn_tokens
FROM query_table(source)
GROUP BY cell, item;

CREATE VIEW item_scores AS FROM wide('score_rows');

CREATE VIEW results AS
SELECT
    p.run, p.cell, p.label, p.name, p.arm_label, p.setting,
    p.corpus, p.task, p.arm, p.retriever, p.render, p.memory, p.history, p.tools,
    p.tokenizer, p.cache, p.model, p.launcher, p.trial, p.k, p.budget,
    i.item, i.cluster, i.query, i.tags, i.status, i.error, i.gold, i.ranked,
    s.* EXCLUDE (cell, item),
    m.cost_usd, m.est_cached_usd, p.simulated,
    i.gold_spans, i.hits, i.gold_symbols, i.found_symbols, p.point, p.position, i.memories
FROM pins AS p
JOIN item_rows AS i USING (cell)
LEFT JOIN item_scores AS s USING (cell, item)
LEFT JOIN item_costs AS m ON m.run = p.run AND m.position = p.position AND m.item = i.item
ORDER BY p.run, p.position, i.position;

CREATE VIEW contexts AS
SELECT p.run, p.cell, p.label, p.name, p.arm, c.item, c.text, c.characters, p.point, p.position, p.simulated
FROM pins AS p JOIN context_rows AS c USING (cell);

CREATE VIEW replies AS
SELECT p.run, p.cell, p.label, p.name, p.arm, r.item, r.step, r.request, r.reply, p.point, p.position, p.simulated
FROM pins AS p JOIN reply_rows AS r USING (cell);

-- What a memory put before the agent, most telling first.
CREATE VIEW memories AS
SELECT
    p.run, p.cell, p.label, p.name, p.arm, p.memory, p.trial, i.item, i.query, i.rank,
    i.found.id AS memory_id, i.found.channel, i.found.similarity, i.found.text, i.found.documents, i.found.episodes,
    list_has_any(i.found.documents, i.gold) AS names_gold, p.point, p.position
FROM pins AS p
JOIN (SELECT *, unnest(memories) AS found, generate_subscripts(memories, 1) AS rank FROM item_rows) AS i USING (cell);
