// Prints what LLVM's instruction descriptions say of each line of hexadecimal bytes on standard input:
// the opcode, the registers written, the registers read, and flags. Usage: describe CPU FEATURES
#include <iostream>
#include <map>

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();
extern "C" void LLVMInitializeAMDGPUDisassembler();

int main(int, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  Triple triple("amdgcn-amd-amdhsa");
  std::string line;
  const Target *target = TargetRegistry::lookupTarget(triple, line);
  MCRegisterInfo *registers = target->createMCRegInfo(triple);
  MCSubtargetInfo *processor = target->createMCSubtargetInfo(triple, arguments[1], arguments[2]);
  MCInstrInfo *descriptions = target->createMCInstrInfo();
  MCContext context(triple, target->createMCAsmInfo(*registers, triple, MCTargetOptions()), registers, processor);
  MCDisassembler *disassembler = target->createMCDisassembler(*processor, context);

  while (std::getline(std::cin, line)) {
    MCInst instruction;
    uint64_t size;
    std::string bytes = fromHex(line), written, read;
    auto status = disassembler->getInstruction(instruction, size, arrayRefFromStringRef(bytes), 0, nulls());
    if (status != MCDisassembler::Success || size != bytes.size()) {
      std::cout << "\n";
      continue;
    }
    const MCInstrDesc &description = descriptions->get(instruction.getOpcode());
    auto name = [&](MCRegister number) { return std::string(registers->getName(number)) + " "; };
    for (unsigned index = 0; index < instruction.getNumOperands(); index++) {
      const MCOperand &operand = instruction.getOperand(index);
      if (operand.isReg() && operand.getReg())
        (index < description.getNumDefs() ? written : read) += name(operand.getReg());
    }
    for (MCPhysReg number : description.implicit_defs()) written += name(number);
    for (MCPhysReg number : description.implicit_uses()) read += name(number);
    std::cout << descriptions->getName(instruction.getOpcode()).str() << "\t" << written << "\t" << read << "\t"
              << (description.isBranch() ? "branch " : "") << (description.isCall() ? "call " : "")
              << (description.isReturn() ? "return " : "") << (description.isBarrier() ? "barrier " : "") << "\n";
  }
}
