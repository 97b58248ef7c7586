"""The interface that both backends implement, one group of operations per module."""
