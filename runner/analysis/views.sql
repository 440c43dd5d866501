-- The public views. They read pins (a cell as one run names it) and the tables of rows.

CREATE MACRO failed(status) AS status IN ('error', 'timeout', 'parse_failure');

CREATE VIEW cells AS
SELECT
    * EXCLUDE (position, overrides),
    -- With k covering most of the corpus, any arm finds the gold.
    k * 2 > corpus_documents AND corpus_documents > 0 AND task NOT IN ('calls', 'scenario') AS trivial,
    overrides,
    position
FROM pins
ORDER BY run, position;

CREATE VIEW item_scores AS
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
FROM score_rows
GROUP BY cell, item;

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

-- One end (side -1 or 1) of Wilson's 95% interval. Unlike the usual one, it is not empty at 0 or 1.
CREATE MACRO wilson(p, n, side) AS
    CASE WHEN p IS NOT NULL THEN greatest(0, least(1,
        (p + 1.9208 / n + side * 1.96 * sqrt(greatest(0, p * (1 - p)) / n + 0.9604 / (n * n))) / (1 + 3.8416 / n)
    )) END;

-- Student's t at 97.5%: tabled where few degrees of freedom spoil the Cornish-Fisher series.
CREATE MACRO t_975(df) AS
    CASE
        WHEN df < 1 THEN NULL
        WHEN df <= 4 THEN [12.7062, 4.3027, 3.1824, 2.7764][df::INTEGER]
        ELSE 1.95996 + 2.37227 / df + 2.8225 / pow(df, 2) + 2.55585 / pow(df, 3) + 1.58953 / pow(df, 4)
    END;

-- 95% intervals that count clusters, not items.
CREATE VIEW intervals AS
WITH by_cluster AS (
    SELECT cell, metric, count(*) AS n, sum(value) AS total
    FROM score_rows JOIN item_rows USING (cell, item)
    WHERE metric IN (
        'acc_at_1', 'acc_at_5', 'recall_at_10', 'mrr', 'ndcg_at_10', 'evidence', 'context_tokens', 'recall', 'f1',
        'success', 'attribution', 'first_request_tokens', 'est_tokens', 'survival', 'revoked'
    )
    GROUP BY cell, metric, cluster
),
centred AS (
    SELECT *, sum(total) OVER cell_metric / sum(n) OVER cell_metric AS mean
    FROM by_cluster
    WINDOW cell_metric AS (PARTITION BY cell, metric)
),
spread AS (
    SELECT
        cell,
        metric,
        any_value(mean) AS mean,
        -- Kish's effective size, with the items of a cluster taken as copies of each other.
        pow(sum(n), 2) / sum(n * n) AS effective,
        t_975(count(*) - 1)
            * sqrt(sum(pow(total - n * mean, 2)) * count(*) / nullif(count(*) - 1, 0)) / sum(n) AS half_width
    FROM centred
    GROUP BY cell, metric
)
SELECT
    cell,
    metric,
    mean,
    if(metric LIKE '%tokens', mean - if(half_width > mean, mean, half_width), wilson(mean, effective, -1)) AS low,
    if(metric LIKE '%tokens', mean + half_width, wilson(mean, effective, 1)) AS high
FROM spread;

CREATE VIEW summary AS
WITH means AS (
    SELECT
        cell,
        count(DISTINCT cluster) AS clusters,
        count(*) FILTER (failed(status)) AS errors,
        count(*) FILTER (status = 'unsupported') AS unsupported,
        avg(COLUMNS('^(acc_at|recall_at|precision_at|ndcg_at|evidence|mrr$|coverage$|truncated$)')),
        avg(COLUMNS(['recall', 'precision', 'f1', 'abstained', 'stale', 'timed_out'])),
        avg(context_tokens) AS context_tokens,
        avg(query_tokens) AS query_tokens,
        avg(COLUMNS(['argument_tokens', 'reply_tokens', 'own_tokens'])),
        avg(COLUMNS(['success', 'attribution', 'adopted', 'malformed', 'tool_calls', 'requests'])),
        avg(COLUMNS('^(tool_accuracy|answer_accuracy|hallucinated|memory_.*|episode_.*|hint_.*|decoy_.*|leaked)$')),
        avg(COLUMNS(['revoked', 'survival', 'last_turn_tokens'])),
        if(count(est_tokens) = count(requests), avg(first_request_tokens), NULL) AS first_request_tokens,
        if(count(est_tokens) = count(requests), avg(est_tokens), NULL) AS est_tokens,
        if(count(billed_tokens) = count(requests), avg(billed_tokens), NULL) AS billed_tokens,
        sum(context_tokens) AS total_tokens,
        quantile_cont(context_tokens, 0.5) AS context_tokens_p50,
        quantile_cont(context_tokens, 0.95) AS context_tokens_p95,
        avg(tokens_to_evidence) AS tokens_to_evidence,
        sum(context_tokens) / nullif(sum(acc_at_1), 0) AS tokens_per_hit,
        100 * avg(acc_at_1) / nullif(avg(context_tokens) / 1000, 0) AS acc_at_1_per_kilotoken,
        100 * avg(recall_at_10) / nullif(avg(context_tokens) / 1000, 0) AS recall_at_10_per_kilotoken,
        sum(context_tokens * acc_at_1) / nullif(sum(context_tokens), 0) AS signal_share,
        avg(latency_ms) AS latency_ms,
        quantile_cont(latency_ms, 0.5) AS latency_p50_ms,
        quantile_cont(latency_ms, 0.95) AS latency_p95_ms,
        quantile_cont(latency_ms, 0.99) AS latency_p99_ms,
        avg(render_ms) AS render_ms,
        quantile_cont(render_ms, 0.5) AS render_p50_ms,
        quantile_cont(render_ms, 0.95) AS render_p95_ms,
        quantile_cont(render_ms, 0.99) AS render_p99_ms,
        avg(update_ms) AS update_ms,
        avg(queryable_ms) AS queryable_ms,
        -- Not interpolated: a value between an answer and a timeout would be neither.
        quantile_disc(update_ms, 0.5) AS update_p50_ms,
        quantile_disc(update_ms, 0.95) AS update_p95_ms,
        quantile_disc(queryable_ms, 0.5) AS queryable_p50_ms,
        quantile_disc(queryable_ms, 0.95) AS queryable_p95_ms
    FROM item_rows LEFT JOIN item_scores USING (cell, item)
    GROUP BY cell
),
bounds AS (
    PIVOT intervals
    ON metric IN (
        'acc_at_1', 'acc_at_5', 'recall_at_10', 'mrr', 'ndcg_at_10', 'evidence', 'context_tokens', 'recall', 'f1',
        'success', 'attribution', 'first_request_tokens', 'est_tokens', 'survival', 'revoked'
    )
    USING max(low) AS low, max(high) AS high
    GROUP BY cell
)
SELECT
    c.run, c.cell, c.label, c.name, c.arm_label, c.setting,
    c.corpus, c.task, c.arm, c.retriever, c.render, c.memory, c.history, c.tools,
    c.tokenizer, c.cache, c.model, c.launcher, c.trial, c.k, c.budget, c.status, c.items,
    m.* EXCLUDE (cell),
    b.* EXCLUDE (cell),
    c.index_ms, c.load_ms, c.cpu_ms, c.peak_memory_mb, c.index_bytes, c.schema_tokens,
    c.instruction_tokens, c.opening_tokens, c.fixed_tokens,
    u.cost_usd, u.est_cached_usd, c.simulated, c.provider,
    c.tokens_estimated, c.contended, c.trivial, c.point, c.position
FROM cells AS c
LEFT JOIN (
    SELECT run, position, whole(cost_usd) / count(*) AS cost_usd, whole(est_cached_usd) / count(*) AS est_cached_usd
    FROM item_costs
    WHERE item IS NOT NULL
    GROUP BY ALL
) AS u USING (run, position)
LEFT JOIN means AS m USING (cell)
LEFT JOIN bounds AS b USING (cell)
ORDER BY c.run, c.position;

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

-- What an arm's prompts would cost as uncached input, at each price that the spec gives.
CREATE VIEW costs AS
SELECT
    s.run, s.cell, s.label, s.name, s.arm, s.trial, p.priced_as,
    if(
        b.main_requests > 0,
        ((b.est_main + b.est_extract - b.est_output) * p.input + b.est_output * p.output) / b.items,
        (s.query_tokens + coalesce(s.fixed_tokens, 0) + coalesce(s.argument_tokens, 0) + s.context_tokens) * p.input
    ) / 1000 AS est_usd_per_1000_queries,
    s.simulated, s.point, s.position
FROM summary AS s JOIN price_rows AS p USING (run) LEFT JOIN bill AS b USING (run, position)
ORDER BY s.run, s.position, p.priced_as;

-- One row a point of the grid, with its trials averaged: what reports and diffs read.
CREATE VIEW arms AS
WITH averaged AS (
    SELECT
        run,
        point,
        count(*) AS trials,
        bool_or(contended) AS contended,
        avg(COLUMNS('^(acc_|recall_|precision_|f1_|ndcg_|mrr|evidence|coverage|truncated|errors|unsupported|clusters)')),
        avg(COLUMNS(['recall', 'precision', 'f1', 'abstained', 'stale', 'timed_out'])),
        avg(COLUMNS('^(context_tokens|query_tokens|schema_tokens|tokens_per_hit|signal_share)')),
        avg(COLUMNS('^(argument|reply|own|instruction|opening|fixed)_tokens')),
        avg(COLUMNS('^(success|attribution|adopted|malformed|tool_calls|requests|first_request|est_tokens)')),
        avg(COLUMNS('^(tool_accuracy|answer_accuracy|hallucinated|memory_tokens|episode_.*|hint_.*|decoy_.*|leaked)$')),
        avg(COLUMNS('^(revoked|survival|last_turn_tokens|est_cached_usd)')),
        if(count(billed_tokens) = count(*), avg(billed_tokens), NULL) AS billed_tokens,
        whole(cost_usd) / count(*) AS cost_usd,
        avg(COLUMNS('_(ms|mb|bytes)$'))
    FROM summary
    GROUP BY run, point
)
SELECT
    c.label, c.name, c.arm_label, c.setting, c.arm, c.status, c.items, c.tokens_estimated, c.simulated, c.provider,
    c.corpus_digest, c.items_digest, c.tokenizer_digest, c.config,
    (c.config ->> '$.retriever._target_') = 'runner.loops.oracle.Oracle' AS is_oracle,
    a.*
FROM averaged AS a JOIN cells AS c USING (run, point)
-- The trial that went wrong, if one did, speaks for the point.
QUALIFY row_number() OVER (PARTITION BY run, point ORDER BY c.status = 'ok', c.trial) = 1
ORDER BY run, point;
