"""The experiments of Alhuzali, Zhang and Ananiadou (CLEF 2021)."""
