//! Analyses and control-flow rewrites that ready IR for dagr's DAG.
