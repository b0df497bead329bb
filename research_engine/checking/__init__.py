"""The checker: does this evidence back this sentence?"""
