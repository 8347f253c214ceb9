import pytest

from calview.formats.model.demangling import demangle, name_tag, plain_name, short_name

SPARSE = "_ZN9rocsparseL13csrmvn_kernelILj256ELj32EifL10direction_1EEEvT1_PKT2_PS3_"


def test_a_name_that_fits_is_whole():
    assert short_name("_Z4fillPff", 40) == demangle("_Z4fillPff") == "fill(float*, float)"
    assert plain_name(SPARSE) == "csrmvn_kernel"


def test_what_says_least_goes_first():
    assert short_name(SPARSE, 50) == f"csrmvn_kernel<256,32,int,float,1> {name_tag(SPARSE)}"
    assert short_name(SPARSE, 32) == f"csrmvn_kernel<…t,float,1> {name_tag(SPARSE)}"


@pytest.mark.parametrize("width", [8, 12, 30, 80])
def test_long_names_stay_apart_and_fit(width):
    overloads = [f"_Z6kernel{'Pf' * 30}{kind}{'Pi' * 30}" for kind in "cdfijl"]
    templates = [f"_Z6kernelI{'Li7E' * 60}Li{n}E{'Li7E' * 60}Evv" for n in range(50)]
    plain = [f"Cijk_{'A' * 200}{n}{'B' * 200}" for n in range(50)]
    names = [short_name(name, width) for name in overloads + templates + plain]
    assert len(set(names)) == len(names)
    assert max(map(len, names)) <= width


def test_escape_sequences_are_spelt_out():
    assert short_name("a\x1b[2Jb", 20) == "a\\x1b[2Jb"
