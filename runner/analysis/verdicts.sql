-- The gate's decisions (verdict_rows), under the names of the arms.
CREATE VIEW verdicts AS
SELECT
    c.run, c.cell, c.label, c.name, c.arm_label, c.setting,
    c.corpus, c.task, c.arm, c.retriever, c.render, c.memory, c.history, c.tools,
    c.tokenizer, c.cache, c.model, c.launcher, c.k, c.budget,
    b.arm_label AS baseline,
    v.verdict, v.reason, v.saving,
    len(v.rescued_items) AS rescued,
    len(v.hurt_items) AS hurt,
    v.* EXCLUDE (run, verdict, reason, saving),
    c.tokens_estimated, c.simulated OR b.simulated AS simulated, b.label AS baseline_label, b.cell AS baseline_cell, c.position
FROM verdict_rows AS v
JOIN pins AS c ON c.run = v.run AND c.point = v.point AND c.trial = 1
JOIN pins AS b ON b.run = v.run AND b.point = v.baseline_point AND b.trial = 1
ORDER BY c.run, c.position;
