from calview.isa.gcn import known_words, look_up


def test_a_mnemonic_on_one_processor():
    short, long = look_up("V_ADD_I32", "gfx601")
    assert (short.kind, short.about) == ("VOP2 instruction", "v_add_i32_e32 VDST, vcc, SRC0, VSRC1")
    assert (short.details, long.details) == ((("Opcode 37", "gfx601"),), (("Opcode 293", "gfx601"),))


def test_a_mnemonic_across_generations():
    (term,) = look_up("s_endpgm")
    assert term.details == (("Opcode 1", "gfx6, gfx7, gfx8, gfx9, gfx10"), ("Opcode 48", "gfx11, gfx12"))


def test_what_a_processor_lacks():
    assert look_up("s_alloc_vgpr", "gfx1201")
    assert not look_up("s_alloc_vgpr", "gfx1100") and not look_up("s_endpgm", "gfx1310")
    assert "v_mfma_f32_4x4x1f32" in known_words("gfx908") - known_words("gfx906")
