"""`make paper`: the studies' chains, issued here and set beside their published figures."""
