"""Makes every weight that tagger ships, from labelled photos and published networks."""
