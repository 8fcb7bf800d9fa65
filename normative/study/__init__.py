"""The clustering study: do the theories come apart without their labels?"""
