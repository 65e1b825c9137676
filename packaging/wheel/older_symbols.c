// Debian 12 has newer versions of two functions than RHEL 9 has, and only they would keep the wheel from running
// there. The linker sends our calls here, and these call the older versions. Those differ only for a
// cancelled thread, and for a program that handles errors of arithmetic as System V did.

__asm__(".symver older_hypot, hypot@GLIBC_2.2.5");
double older_hypot(double x, double y);
double __wrap_hypot(double x, double y) { return older_hypot(x, y); }

// std::condition_variable::wait
__asm__(".symver older_wait, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");
void older_wait(void* condition, void* lock);
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(void* condition, void* lock) {
  older_wait(condition, lock);
}
