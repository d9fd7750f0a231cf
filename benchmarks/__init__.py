"""Speed and quality against fair baselines. See docs/performance.md."""
