-- The views over the ledger of requests. Prices come from request_costs, which is computed when results are opened.

-- A sum that is NULL if any part is NULL.
CREATE MACRO strict_sum(part) AS if(count(part) = count(*), coalesce(sum(part), 0), NULL);

CREATE VIEW ledger AS
SELECT
    p.run, p.point, p.position, r.*,
    est_system + est_schemas + est_instructions + est_user + est_history + est_context + est_tool_calls
        + est_tool_results AS est_input,
    est_input + est_output AS est_total,
    billed_input + billed_cache_read + billed_cache_write AS billed_prompt,
    billed_prompt + billed_output AS billed_total,
    r.purpose = 'main' AND r.turn NOT LIKE '% (continued)' AND r.step = min(r.step) FILTER (r.purpose = 'main')
        OVER (PARTITION BY p.run, p.position, r.item, r.turn) AS is_first,
    c.cost_usd, c.est_cost_usd, c.est_cached_usd
FROM pins AS p
JOIN request_rows AS r USING (cell)
LEFT JOIN request_costs AS c
    ON c.run = p.run AND c.cell = r.cell AND c.item IS NOT DISTINCT FROM r.item AND c.step = r.step;

CREATE VIEW requests AS
SELECT
    p.run, p.cell, p.label, p.name, p.arm_label, p.setting,
    p.corpus, p.task, p.arm, p.retriever, p.render, p.memory, p.history, p.tools,
    p.tokenizer, p.cache, p.model, p.launcher, p.trial,
    l.* EXCLUDE (run, cell, point, position), p.point, p.position, p.compress
FROM pins AS p JOIN ledger AS l USING (run, position)
ORDER BY p.run, p.position, l.item NULLS FIRST, l.step;

-- The ledger with zero charges for requests that the provider refused or never received.
CREATE VIEW charges AS
SELECT * REPLACE (
    if(is_free, 0, billed_input) AS billed_input,
    if(is_free, 0, billed_cache_read) AS billed_cache_read,
    if(is_free, 0, billed_cache_write) AS billed_cache_write,
    if(is_free, 0, billed_output) AS billed_output,
    if(is_free, 0, billed_prompt) AS billed_prompt,
    if(is_free, 0, billed_total) AS billed_total,
    if(is_free AND est_cost_usd IS NOT NULL, 0, cost_usd) AS cost_usd
)
FROM (SELECT *, status IN ('overflow', 'refused', 'replayed') AND NOT simulated AS is_free FROM ledger);

CREATE VIEW item_costs AS
SELECT
    run, position, item, strict_sum(cost_usd) AS cost_usd, strict_sum(est_cached_usd) AS est_cached_usd,
    strict_sum(est_cost_usd) AS est_cost_usd
FROM charges
GROUP BY ALL
UNION ALL
-- A run of `compare` has no ledger, and stores its costs as scores.
SELECT run, position, item, value, NULL, NULL
FROM score_rows JOIN (FROM pins WHERE task = 'compare') USING (cell)
WHERE metric = 'cost_usd';

-- The sum of the parts for which is_counted holds. It is NULL if any part is NULL, counted or not.
CREATE MACRO strict_sum_where(part, is_counted) AS
    if(count(part) = count(*), coalesce(sum(part) FILTER (is_counted), 0), NULL);

CREATE VIEW bill AS
WITH totals AS (
    SELECT
        run,
        position,
        list(DISTINCT served_model ORDER BY served_model) FILTER (served_model IS NOT NULL) AS served_models,
        count(DISTINCT item) AS items,
        count(*) AS requests,
        count(*) FILTER (purpose = 'main') AS main_requests,
        count(*) FILTER (purpose = 'extract') AS extract_requests,
        count(*) FILTER (purpose = 'embed') AS embed_requests,
        count(*) FILTER (billed_total IS NULL) AS without_usage,
        count(*) FILTER (resumed) AS resumed,
        sum(retries) AS retries,
        strict_sum_where(est_input, is_first) AS est_first_request,
        strict_sum_where(est_total, purpose = 'main') AS est_main,
        strict_sum_where(est_total, purpose = 'extract') AS est_extract,
        strict_sum_where(est_total, purpose = 'embed') AS est_embed,
        strict_sum(est_system) AS est_system,
        strict_sum(est_schemas) AS est_schemas,
        strict_sum(est_instructions) AS est_instructions,
        strict_sum(est_user) AS est_user,
        strict_sum(est_history) AS est_history,
        strict_sum(est_context) AS est_context,
        strict_sum(est_tool_calls) AS est_tool_calls,
        strict_sum(est_tool_results) AS est_tool_results,
        strict_sum(est_output) AS est_output,
        strict_sum(est_total) AS est_total,
        strict_sum(est_cost_usd) AS est_cost_usd,
        strict_sum_where(billed_prompt, is_first) AS billed_first_request,
        strict_sum_where(billed_total, purpose = 'main') AS billed_main,
        strict_sum_where(billed_total, purpose = 'extract') AS billed_extract,
        strict_sum_where(billed_total, purpose = 'embed') AS billed_embed,
        strict_sum(billed_input) AS billed_input,
        strict_sum(billed_cache_read) AS billed_cache_read,
        strict_sum(billed_cache_write) AS billed_cache_write,
        strict_sum(billed_output) AS billed_output,
        strict_sum(billed_total) AS billed_total,
        strict_sum_where(cost_usd, is_first) AS first_request_usd,
        strict_sum_where(cost_usd, purpose = 'main') AS main_usd,
        strict_sum_where(cost_usd, purpose = 'extract') AS extract_usd,
        strict_sum_where(cost_usd, purpose = 'embed') AS embed_usd,
        strict_sum(cost_usd) AS cost_usd,
        sum(est_cache_read) AS est_cache_read,
        sum(est_cache_write) AS est_cache_write,
        strict_sum(est_cached_usd) AS est_cached_usd,
        list(DISTINCT priced_as ORDER BY priced_as) FILTER (priced_as IS NOT NULL) AS priced_as,
        sum(logged_usd) AS logged_usd
    FROM charges
    GROUP BY run, position
)
SELECT
    p.run, p.cell, p.label, p.name, p.arm_label, p.setting,
    p.corpus, p.task, p.arm, p.retriever, p.render, p.memory, p.history, p.tools,
    p.tokenizer, p.cache, p.model, p.launcher, p.trial, p.status, p.simulated, p.provider, p.model_name,
    t.* EXCLUDE (run, position, logged_usd), p.point, p.position, p.compress, t.logged_usd
FROM pins AS p JOIN totals AS t USING (run, position)
ORDER BY p.run, p.position;

-- For each tool, the share of the conversations that called it, among those that were offered it.
CREATE VIEW adoption AS
WITH offers AS (
    SELECT run, position, item, called, unnest(offered) AS tool FROM ledger WHERE purpose = 'main'
),
uses AS (
    SELECT run, position, tool, item, sum(len(list_filter(called, lambda name: name = tool))) AS calls
    FROM offers
    GROUP BY ALL
)
SELECT
    p.run, p.cell, p.label, p.name, p.arm, p.trial, p.simulated, u.tool,
    count(*) AS items,
    coalesce(sum(calls), 0) AS calls,
    avg((coalesce(calls, 0) > 0)::DOUBLE) AS rate,
    p.point, p.position
FROM pins AS p JOIN uses AS u USING (run, position)
GROUP BY ALL
ORDER BY p.run, p.position, u.tool;

CREATE VIEW messages AS
SELECT p.run, p.cell, p.label, p.name, p.arm, p.simulated, m.* EXCLUDE (cell), p.point, p.position
FROM pins AS p JOIN message_rows AS m USING (cell)
ORDER BY p.run, p.position, m.item, m.step;
