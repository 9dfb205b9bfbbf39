"""The running exporter: it carries records from sources through the ledger to destinations."""
