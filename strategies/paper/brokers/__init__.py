"""Who fills a paper account's orders. Each is a `PaperBroker`."""
