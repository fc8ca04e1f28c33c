"""The review page, on which a curator listens to suspect recordings and corrects them."""
